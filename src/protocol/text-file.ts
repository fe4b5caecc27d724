// Files that people save, as text. A byte-order mark is dropped, and bytes that are not UTF-8 are refused.
import { BulldogError } from "./errors.ts";

const LINE_END = /\r\n?/g;

function decoderFor(name: string): (bytes?: Uint8Array, stream?: boolean) => string {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  return (bytes, stream = false) => {
    try {
      return decoder.decode(bytes, { stream });
    } catch (cause) {
      const message = `${name} is not UTF-8 text. It may be UTF-16 or a Windows code page: save it as UTF-8.`;
      throw new BulldogError("bad_encoding", message, { cause });
    }
  };
}

export function decodeText(bytes: Uint8Array, name: string): string {
  return decoderFor(name)(bytes).replace(LINE_END, "\n");
}

/** Splits at newlines alone. Node's `readline` also splits at U+2028, which JSON leaves as it is. */
export async function* decodeLines(chunks: AsyncIterable<Uint8Array>, name: string): AsyncGenerator<string> {
  const decode = decoderFor(name);
  let rest = "";
  for await (const chunk of chunks) {
    const lines = decode(chunk, true).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield* lines;
  }
  yield rest + decode();
}
