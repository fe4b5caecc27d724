// Paperclip's runner daemon and its control plane, which lives in this process. The clock stops at the control
// plane's commit: the database and the client that follow it in a real server are left out.
import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, megabytesOf, procField } from "../../support.mjs";
import { delayRows, FLOODS, figure, tally } from "./measure.mjs";

const IDS = ["runnerInstanceId", "environmentLeaseId", "runId", "normalizedSessionId", "turnId", "itemId"];
/** What Paperclip's own transport gives a runner. */
const LIMITS = { maxOutboxBytes: 16 * 2 ** 20, p0ReserveBytes: 2 ** 20 };

/** Calls `use` once the agent's turn has begun. Its `flood` lets the agent take the step. */
async function withRunner({ modules, binary }, step, use) {
  const vendor = join(modules, "@paperclipai/server/dist/vendor/paperclip-runner");
  const { DurablePrpControlPlane, spawnRunner } = await import(`${vendor}/control-plane/durable-prp-control-plane.js`);
  const cwd = mkdtempSync(join(process.cwd(), "run-"));
  const identity = Object.fromEntries(IDS.map((name) => [name, crypto.randomUUID()]));
  const runnerVersion = "paperclip-runner-v1";
  const runnerDigest = `sha256:${createHash("sha256").update(readFileSync(binary)).digest("hex")}`;
  const [begun, { note, ended }] = [Promise.withResolvers(), tally(step.count)];
  const plane = new DurablePrpControlPlane({
    ...{ stateDirectory: join(cwd, "plane"), identity },
    ...{ expectedRunnerVersion: runnerVersion, expectedRunnerDigest: runnerDigest },
    async onCommittedEvent({ eventType, payload }) {
      if (eventType === "turn.started") begun.resolve();
      note(payload.text ?? payload.name ?? "");
    },
  });
  await plane.start();
  const provider = {
    ...{ kind: "codex", provider: "codex", driver: "codex_app_server", providerVersion: "codex-app-server-v1" },
    ...{ cwd, instructions: "", approvalPolicy: "never", command: process.execPath },
    args: [join(import.meta.dirname, "codex.mjs"), JSON.stringify([{ waitFor: join(cwd, "go") }, step])],
  };
  plane.queueCommand("run.prepare", { provider });
  plane.queueCommand("session.open");
  plane.queueCommand("turn.start", { text: "Flood" });
  const { child, completion } = spawnRunner({
    ...{ connectUrl: plane.connectUrl, ticket: plane.issueBootstrapTicket(), stateDirectory: join(cwd, "runner") },
    ...{ identity, runnerVersion, runnerDigest, runnerBinaryPath: binary, maxRuntimeMs: 600_000, ...LIMITS },
  });
  const exited = completion.then(({ stderr }) => Promise.reject(new Error(`The runner exited: ${stderr}`)));
  async function flood() {
    writeFileSync(join(cwd, "go"), "");
    const result = await ended;
    if (result.lost > 0) throw new Error(`${result.lost} of ${step.count} pieces were lost.`);
    return result;
  }
  try {
    return await Promise.race([exited, begun.promise.then(() => use({ pid: child.pid, flood }))]);
  } finally {
    child.kill("SIGKILL");
    await plane.stop();
  }
}

export async function rate({ flood: kind, count, ...peer }) {
  async function measure({ pid, flood }) {
    const written = () => procField([pid, process.pid], "io", "write_bytes");
    const before = written();
    const { perSecond } = await flood();
    return { perSecond, each: (written() - before) / count / 1000 };
  }
  const { perSecond, each } = await median(3, () => withRunner(peer, { flood: kind, count }, measure));
  const { noun, ...row } = FLOODS[kind];
  return [
    { name: `${figure(count)} ${noun}, agent to control plane`, value: perSecond, ...row },
    ...(kind === "tools" ? [{ name: "written for each of them", value: each, unit: "KB", beside: "bytes" }] : []),
  ];
}

export const delay = ({ count, ...peer }) => delayRows(count, (step) => withRunner(peer, step, ({ flood }) => flood()));

/** Runners share their program's pages, so only what each holds alone counts as the cost of one more. */
export async function memory(peer) {
  const ofRunner = ({ pid }) => sleep(500).then(() => megabytesOf([pid], "RssAnon"));
  const value = await median(3, () => withRunner(peer, { flood: "text", count: 0 }, ofRunner));
  return [{ name: "each live run's runner, less shared pages", value, unit: "MB", beside: "perRun" }];
}
