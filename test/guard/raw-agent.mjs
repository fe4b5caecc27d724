// An ACP agent that writes its output byte by byte as told. Its argument is a module whose default export is the turn.
import { createInterface } from "node:readline";

const { default: turn } = await import(process.argv[2]);
const write = (bytes) => new Promise((resolve) => process.stdout.write(bytes, resolve));
const send = (message) => write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const update = (fields) => send({ method: "session/update", params: { sessionId: "s", update: fields } });
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const received = [];
let bridge;

const call = (name, input) =>
  fetch(bridge.url, {
    method: "POST",
    headers: {
      authorization: bridge.headers[0].value,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } }),
  }).then((response) => response.text());

createInterface({ input: process.stdin }).on("line", async (line) => {
  received.push(line);
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || !method) return;
  bridge = params.mcpServers?.[0] ?? bridge;
  const result = { protocolVersion: 1, agentCapabilities: { mcpCapabilities: { http: true } }, sessionId: "s" };
  if (method !== "session/prompt") return send({ id, result });
  const error = await turn({ write, update, say, call, bridge, received });
  await send(error ? { id, error } : { id, result: { stopReason: "end_turn" } });
});
