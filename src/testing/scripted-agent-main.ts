// An ACP agent that follows a script in place of a model. It writes its lines itself, so that it can flood.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { LoadSessionRequest } from "@agentclientprotocol/sdk";
import { readLines } from "../host/lines.ts";
import { decodeText } from "../protocol/text-file.ts";
import type { Script } from "./script.ts";
import { perform, type Turn } from "./scripted-steps.ts";

const script: Script = JSON.parse(decodeText(readFileSync(process.argv[2] ?? ""), "The script"));
const answers = new Map<unknown, (message: unknown) => void>();
let session: LoadSessionRequest;
let turn: Turn | undefined;
let unsent = "";

/** Lines are gathered for one tick, because a write for each would be the slowest part of a flood. */
function send(message: object): Promise<unknown> | undefined {
  const flush = (): boolean => {
    const lines = unsent;
    unsent = "";
    return lines === "" || process.stdout.write(lines);
  };
  if (unsent === "") queueMicrotask(flush);
  unsent += `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
  if (unsent.length < 32_768) return undefined;
  return flush() ? new Promise(setImmediate) : once(process.stdout, "drain");
}

/** A conversation is the count of its turns, kept in the agent's home. */
const turnsFile = (sessionId: string): string => join(homedir(), `scripted-${sessionId}`);

async function prompt(): Promise<object> {
  const { sessionId, cwd, mcpServers } = session;
  const taken = Number(readFileSync(turnsFile(sessionId), "utf8"));
  writeFileSync(turnsFile(sessionId), String(taken + 1));
  const current: Turn = {
    cwd,
    isCancelled: false,
    update: (update) => send({ method: "session/update", params: { sessionId, update } }),
    callTool: async (name, input) =>
      (await import("./scripted-tools.ts")).callMcpTool(mcpServers[0] as (typeof mcpServers)[0], name, input),
    ask: (method, params) =>
      new Promise((resolve) => {
        const id = randomUUID();
        answers.set(id, resolve);
        send({ id, method, params: { sessionId, ...params } });
      }),
  };
  turn = current;
  for (const step of script.turns[taken] ?? []) if (!current.isCancelled) await perform(step, current);
  return { stopReason: current.isCancelled ? "cancelled" : "end_turn", usage: current.usage };
}

async function handle(method: string, params: LoadSessionRequest): Promise<object> {
  switch (method) {
    case "initialize":
      return {
        protocolVersion: 1,
        agentInfo: { name: "scripted", version: "1" },
        agentCapabilities: { loadSession: true, mcpCapabilities: { http: !script.stdioTools } },
        ...script.results?.[method],
      };
    case "session/new":
      session = { ...params, sessionId: randomUUID() };
      writeFileSync(turnsFile(session.sessionId), "0");
      return { ...script.results?.[method], sessionId: session.sessionId };
    case "session/load":
      if (script.forgets || !existsSync(turnsFile(params.sessionId))) throw new Error("No such session");
      session = params;
      return {};
    case "session/prompt":
      return prompt();
    default:
      return script.results?.[method] ?? Promise.reject(new Error(`${method} is not scripted`));
  }
}

function receive(line: string): void {
  const { id, method, params, result, error } = JSON.parse(line);
  if (method === undefined) answers.get(id)?.(result ?? error);
  else if (id !== undefined) {
    handle(method, params).then(
      (answer) => send({ id, result: answer }),
      ({ code = -32603, message, data }) => send({ id, error: { code, message, data } }),
    );
  } else if (method === "session/cancel" && turn && !script.ignoresCancel) turn.isCancelled = true;
}

void readLines(process.stdin, { line: receive, oversized() {} }).then(() => script.ignoresCancel || process.exit(0));
