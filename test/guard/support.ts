import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { quote } from "shell-quote";
import { Redactor } from "../../src/host/redact.ts";
import { prpEvent } from "../../src/protocol/prp/event.ts";
import { EventWriter } from "../../src/runner/event-writer.ts";
import { SANDBOX } from "../support/suites.ts";
import { writeFiles } from "../support/world.ts";

/** The flags for an agent whose every turn is `source`: the body of an async function, which also has `fs`. */
export function rawAgent(world, source) {
  const name = `scripts/${crypto.randomUUID()}.mjs`;
  const module = `import fs from "node:fs"; export default async ({ write, update, say, call, bridge, received }) => {${source}}`;
  writeFiles(world.root, { [name]: module });
  const command = quote([process.execPath, join(import.meta.dirname, "raw-agent.mjs"), join(world.root, name)]);
  return ["--agent", "acp", "--command", command, ...(SANDBOX ? [] : ["--sandbox", "off"])];
}

/** The files under a folder that hold any of the texts. */
export function filesWith(folder, texts) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => texts.some((text) => readFileSync(path).includes(text)))
    .map((path) => relative(folder, path));
}

/** Sends drafts through an event writer, one commit each, to a port that takes only valid events. */
export async function written(drafts, secrets = []) {
  const events = [];
  const port = { appendEvents: async (batch) => events.push(...batch.map((event) => prpEvent.parse(event))) };
  const writer = new EventWriter(port, { runId: "run", sessionId: "session" }, new Redactor(secrets));
  for (const draft of [...drafts, { eventType: "turn.completed", payload: {} }]) {
    writer.emit(draft);
    await writer.flush();
  }
  return events.slice(0, -1);
}

export const delta = (text) => ({ eventType: "item.delta", itemId: "item", payload: { text } });

export const toolEvent = (fields) => ({
  eventType: "tool.execution.completed",
  itemId: fields.executionId ?? "tool",
  payload: {
    schema: "paperclip.tool.execution.v1",
    executionId: "tool",
    transport: "process",
    operation: "execute",
    status: "completed",
    output: null,
    outputBytes: 0,
    outputTruncated: false,
    outputDigest: null,
    ...fields,
  },
});
