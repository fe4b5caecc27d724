import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** One answer of the model: some text, a tool call, or both. With `status`, an HTTP error in their place. */
export interface Reply {
  text?: string;
  call?: { name: string; namespace?: string; input: Record<string, unknown> };
  status?: number;
}

export interface ScriptedModel {
  /** Ends in /v1. */
  url: string;
  /** The body of every request, in order. */
  requests: Record<string, unknown>[];
  close(): void;
}

/** What every reply says that it used. Of the input, 40 tokens are cached. */
export const REPLY_USAGE = { input: 100, cached: 40, output: 20 } as const;

function streamResponse(response: ServerResponse, { text, call }: Reply, id: number): void {
  const send = (type: string, fields: object): unknown =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  send("response.created", { response: { id: `response-${id}` } });
  if (text) {
    const message = { type: "message", role: "assistant", id: `message-${id}` };
    send("response.output_item.added", { item: { ...message, content: [] } });
    for (const delta of text.split(/(?<= )/)) send("response.output_text.delta", { item_id: message.id, delta });
    send("response.output_item.done", { item: { ...message, content: [{ type: "output_text", text }] } });
  }
  if (call) {
    const { input, ...named } = call;
    send("response.output_item.done", {
      item: { type: "function_call", call_id: `call-${id}`, ...named, arguments: JSON.stringify(input) },
    });
  }
  const { input, cached, output } = REPLY_USAGE;
  const usage = {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    total_tokens: input + output,
  };
  send("response.completed", { response: { id: `response-${id}`, usage } });
  response.end();
}

/** A model on loopback that speaks OpenAI's Responses API and gives the replies in order. */
export async function startScriptedModel(replies: Reply[]): Promise<ScriptedModel> {
  const requests: Record<string, unknown>[] = [];
  const server = createServer(async (request, response) => {
    if (request.method !== "POST" || !request.url?.endsWith("/responses")) return void response.writeHead(404).end();
    const count = requests.push((await json(request)) as Record<string, unknown>);
    const reply = replies[count - 1] ?? { text: "The script has run out." };
    if (reply.status) response.writeHead(reply.status).end(JSON.stringify({ error: { message: reply.text } }));
    else streamResponse(response, reply, count);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
