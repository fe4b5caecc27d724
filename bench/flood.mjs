// Follows a scripted agent's flood of numbered pieces, from its stdout to a live HTTP client.
import { isSettled } from "../dist/client.js";
import { clock } from "./support.mjs";

/** The stamps in an event, each the agent's number for it and the time at which it was sent. */
function stampsIn({ eventType, payload }) {
  if (eventType === "item.delta") return payload.text.split("\n").filter(Boolean);
  return payload.executionId?.startsWith("flood-") ? [payload.name] : [];
}

/** Starts a run, and returns once its agent is waiting to flood. */
export async function prepareFlood({ json, agent, client, go }, step) {
  const script = [[{ say: "\n" }, { waitFor: "go" }, step, { finish: "Sent." }]];
  const { issueId } = await json("run", "Flood", ...agent(script), "--trust", "--detach");
  const updates = (await client()).follow(issueId);
  while (!(await updates.next()).value.events?.some(({ payload }) => payload.text === "\n"));

  /** Resolves with when each piece was sent and when it arrived. Throws if one is lost or out of order. */
  async function flood() {
    const [sent, arrived] = [[], []];
    go(issueId);
    for await (const update of updates) {
      if (update.type === "issue" && isSettled(update.issue)) break;
      const now = clock();
      for (const stamp of (update.events ?? []).flatMap(stampsIn)) {
        const [n, at] = stamp.split(" ").map(Number);
        if (n !== sent.length) throw new Error(`Expected piece ${sent.length} and got ${n}.`);
        sent.push(at);
        arrived.push(now);
      }
    }
    if (sent.length !== step.count) throw new Error(`${sent.length} of ${step.count} pieces arrived.`);
    return { sent, arrived, perSecond: (1000 * step.count) / (arrived.at(-1) - sent[0]) };
  }
  return { issueId, updates, flood };
}
