export interface HttpRequest {
  method: "GET" | "POST";
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

interface HttpResponse {
  status: number;
  body: AsyncIterable<Uint8Array>;
}

/** Sends one request. It rejects only when the server cannot be reached. */
export type Transport = (url: string, request: HttpRequest) => Promise<HttpResponse>;

/** Not every browser can iterate over a stream. */
async function* chunksOf(response: Response): AsyncGenerator<Uint8Array> {
  const reader = response.body?.getReader();
  try {
    for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) yield read.value;
  } finally {
    reader?.cancel().catch(() => {});
  }
}

export const fetchTransport: Transport = async (url, request) => {
  const response = await fetch(url, request);
  return { status: response.status, body: chunksOf(response) };
};

export async function* decode(body: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  for await (const chunk of body) yield decoder.decode(chunk, { stream: true });
}

export async function readJson<T>(body: AsyncIterable<Uint8Array>): Promise<T> {
  let json = "";
  for await (const text of decode(body)) json += text;
  return JSON.parse(json);
}
