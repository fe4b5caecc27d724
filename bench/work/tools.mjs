// What Bulldog adds to a model's context, and how long one of its tools takes.
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { executeSession } from "../../dist/index.js";
import { percentile, withScratch } from "../support.mjs";

const TASK = "Task";
const CALLS = 200;

/** The answer to `tools/list`, as a harness gets it. */
async function listTools(grant) {
  let listed = [];
  const openSession = async ({ tools: { url, token } }) => {
    const accept = "application/json, text/event-stream";
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", accept };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" });
    const events = await (await fetch(url, { method: "POST", headers, body })).text();
    listed = JSON.parse(/^data: (.*)/m.exec(events)[1]).result.tools;
    throw new Error("The list is all that is wanted.");
  };
  const nothing = async () => {};
  await executeSession({
    port: { openRun: nothing, appendEvents: nothing, callTool: nothing, completeRun: nothing },
    backend: { kind: "bench", openSession },
    input: {
      identity: { runId: "r", sessionId: "s", companyId: "c", issueId: "i", agentId: "a" },
      envelope: { brief: TASK, update: null },
      contract: { revision: "1", criterionIds: [] },
      ...{ conversation: null, timeoutMs: 60_000, tokensLeft: 1, grant },
    },
  });
  return listed;
}

export default async function measure() {
  const rows = [];
  for (const mode of ["standard", "plan", "ask"]) {
    const tools = await listTools({ mode, withhold: [] });
    const value = countTokens(JSON.stringify(tools));
    rows.push({ name: `Tool list in ${mode} mode (${tools.length} tools)`, value, unit: "tokens" });
  }
  return withScratch(async ({ json, agent, client }) => {
    const calls = Array.from({ length: CALLS }, (_, n) => ({ tool: "report_progress", input: { body: `Step ${n}` } }));
    const { runId } = await json("run", TASK, ...agent([[...calls, { finish: "Done." }]]), "--check", "true");
    const events = [];
    for await (const page of (await client()).runEvents(runId)) events.push(...page);
    const { prompt } = events.find(({ eventType }) => eventType === "turn.started").payload;
    const times = events.filter(({ payload }) => payload.semantic_tool).map(({ emittedAt }) => Date.parse(emittedAt));
    const gaps = times.slice(1).map((time, at) => time - times[at]);
    return [
      ...rows,
      { name: "Prompt with one check, less the task", value: countTokens(prompt.slice(TASK.length)), unit: "tokens" },
      { name: "One stored tool call with its MCP handshake, median", value: percentile(gaps, 0.5), unit: "ms" },
    ];
  });
}
