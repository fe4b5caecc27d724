// Runs one session with no server: the runtime writes to the in-memory port, and the program prints what it kept.
// The backend stands in for a model. `createAcpBackend` and `createCodexBackend` give real ones.
import { executeSession } from "bulldog-runner";
import { createMemoryControlPlane } from "bulldog-runner/testing";

const port = createMemoryControlPlane();

/** An agent reports through the MCP server that the runtime offers it. */
async function finish({ url, token }, summary) {
  const params = { name: "paperclip_finish", arguments: { summary } };
  const response = await fetch(url, {
    method: "POST",
    headers: {
      authorization: `Bearer ${token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
  });
  await response.text();
}

const backend = {
  kind: "echo",
  openSession: async ({ sink, tools }) => ({
    id: "conversation",
    model: null,
    version: "1",
    canResume: false,
    async runTurn(text) {
      sink.emit({ eventType: "item.delta", itemId: "reply", payload: { text } });
      await finish(tools, "I said it back.");
      return { state: "completed" };
    },
    async interrupt() {},
    async close() {},
  }),
};

await executeSession({
  port,
  backend,
  input: {
    identity: { runId: "run-1", sessionId: "session-1", companyId: "acme", issueId: "issue-1", agentId: "echo" },
    envelope: { brief: "Say this back.", update: null },
    contract: { revision: "1", criterionIds: ["objective"] },
    conversation: null,
    timeoutMs: 60_000,
    tokensLeft: 100_000,
  },
});

const { events, completions } = port.snapshot();
for (const { seq, eventType } of events) console.log(`${seq} ${eventType}`);
const [{ terminal, result }] = completions;
console.log(`The run ${terminal.runTerminalState}. The agent reported: ${result?.summary}`);
