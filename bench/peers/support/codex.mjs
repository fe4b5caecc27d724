// The scripted agent's flood, spoken as a Codex app-server for Paperclip's runner. Node 24 reads the TypeScript.
import { createInterface } from "node:readline";
import { perform } from "../../../src/testing/scripted-steps.ts";

const [thread, turn] = [{ id: "thread" }, { id: "turn", status: "inProgress", items: [] }];
const RESULTS = { initialize: { userAgent: "scripted" }, "thread/start": { thread }, "turn/start": { turn } };

const send = (message) => void process.stdout.write(`${JSON.stringify(message)}\n`);
const notify = (method, params) => send({ method, params: { threadId: thread.id, turnId: turn.id, ...params } });

function update({ content, toolCallId: id, title: command }) {
  if (content) notify("item/agentMessage/delta", { itemId: "message", delta: content.text });
  else notify("item/completed", { item: { type: "commandExecution", id, command, status: "completed", exitCode: 0 } });
}

async function takeTurn() {
  notify("turn/started", { turn });
  for (const step of JSON.parse(process.argv[2])) await perform(step, { cwd: process.cwd(), update });
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) continue;
  send(RESULTS[method] ? { id, result: RESULTS[method] } : { id, error: { code: -32601, message: "Not scripted" } });
  if (method === "turn/start") void takeTurn();
}
process.exit(0);
