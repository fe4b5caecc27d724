// What each driver costs on a short run, a long answer and a long tool output: the CPU time and peak memory of server
// and runner themselves, without the harness, git or the check. Hosted agents need a cloud account, and are left out.
import { SCRIPTED_MODEL, startScriptedModel } from "../../dist/testing.js";
import { HARNESS_ENV, listHarnesses } from "../harnesses.mjs";
import { megabytesOf, timed, withScratch } from "../support.mjs";
import { cpuOf } from "../wide/sheet.mjs";

/**
 * An answer has so many `words` of 100 characters, each a delta of its own, and the tool prints so many `lines`.
 * Copilot ends its event stream if more than 4,096 deltas come at once.
 */
const CASES = {
  "a short run": { words: 10, lines: 10 },
  "an answer of 400 KB": { words: 4000, lines: 10 },
  "23 MB of tool output": { words: 10, lines: 3_000_000 },
};

/** `flagsFor` readies the agent for a case. The first run only warms the processes and the harness's cache. */
const measure = (name, flagsFor) =>
  withScratch(async ({ json, pids: findPids }) => {
    const run = async (size) => {
      const { runStatus } = await json("run", "Work", ...flagsFor(size), "--check", "test -f worked", "--timeout=2m");
      if (runStatus !== "succeeded") throw new Error(`A run of ${name} has ${runStatus}.`);
    };
    await run(CASES["a short run"]);
    const pids = await findPids();
    const cpu = () => pids.reduce((sum, pid) => sum + cpuOf(pid).own, 0);
    const rows = [];
    for (const [about, size] of Object.entries(CASES)) {
      const before = cpu();
      const ms = await timed(() => run(size));
      const note = `the run: ${Math.round(ms)} ms; peak: ${Math.round(megabytesOf(pids, "VmHWM"))} MB`;
      rows.push({ name: `${name}, ${about} (${note})`, value: cpu() - before, unit: "ms of CPU" });
    }
    return rows;
  }, HARNESS_ENV);

const shellLine = ({ lines }) => `touch worked; seq ${lines}`;

export default async function () {
  const model = await startScriptedModel();
  const rows = await measure("process", (size) => {
    const line = `${shellLine(size)}; seq -f %099g ${size.words}`;
    return ["--agent", "process", "--command", `sh -c '${line}'`];
  });
  try {
    for (const { harness } of listHarnesses()) {
      const flagsFor = (size) => {
        const text = Array.from({ length: size.words }, (_, n) => `word${n}`.padEnd(99, ".")).join(" ");
        const finish = { name: "paperclip_finish", input: { summary: "Done." } };
        model.script([{ shell: shellLine(size) }, { text, call: finish }, { text: "Done." }]);
        return ["--agent", harness, "--model", SCRIPTED_MODEL, "--base-url", model.url];
      };
      rows.push(...(await measure(harness, flagsFor)));
    }
  } finally {
    model.close();
  }
  return rows;
}
