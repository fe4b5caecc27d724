// What Bulldog adds to each harness's time to first text. Alone, the harness is started in a fresh home by its
// driver, with no server, checkout or sandbox. With Bulldog, the time runs from the request that makes an issue on
// a warm server until a client has the text. The two alternate, and the median difference is reported.
import { existsSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { DriverRig, SCRIPTED_MODEL, startScriptedModel } from "../dist/testing.js";
import { clock, percentile, withScratch } from "./support.mjs";

const FOLDER = process.env.BULLDOG_TEST_HARNESSES ?? fileURLToPath(new URL("../.cache/harnesses", import.meta.url));
const BIN = join(FOLDER, "node_modules/.bin");
const PATH = `${BIN}:/usr/bin:/bin`;
const PROGRAMS = {
  codex: "codex",
  claude: "claude-agent-acp",
  gemini: "gemini",
  copilot: "copilot",
  grok: "grok",
  opencode: "opencode",
  pi: "pi",
};
const KEYS = ["OPENAI", "ANTHROPIC", "GEMINI", "COPILOT_PROVIDER", "XAI"].map((name) => [
  `${name}_API_KEY`,
  "dummy-key",
]);
const PAIRS = 7;
const HELLO = [{ text: "Hello." }];

/** Without `freshTemp` the harness finds the compile caches of its earlier starts, which the sandbox does not keep. */
function timeAlone(harness, freshTemp) {
  const target = { harness, command: [join(BIN, PROGRAMS[harness])], env: { PATH }, sandbox: false };
  return DriverRig.run(target, async (rig) => {
    if (freshTemp) target.env.TMPDIR = mkdtempSync(join(rig.root, "tmp-"));
    rig.model.script(HELLO);
    const began = clock();
    await (await rig.open()).runTurn("Say hello");
    return Date.parse(rig.events.find(({ eventType }) => eventType === "item.delta").emittedAt) - began;
  });
}

async function untilText(client, id) {
  for await (const { events } of client.follow(id)) {
    if (events?.some(({ eventType }) => eventType === "item.delta")) return clock();
  }
  throw new Error("The harness gave no text.");
}

async function measure(harness, { json, bulldog, client: connect, env }, model) {
  const flags = ["--agent", harness, "--model", SCRIPTED_MODEL, "--base-url", model.url, "--check", "true"];
  const { issueId } = await json("run", "Say hello", ...flags);
  const client = await connect();
  const { spec } = await client.getIssue(issueId);
  const [alone, added, addedToCold] = [[], [], []];
  await timeAlone(harness);
  while (added.length < PAIRS) {
    const cold = await timeAlone(harness, true);
    alone.push(await timeAlone(harness));
    model.script(HELLO);
    const began = clock();
    const { id } = await client.createIssue({ spec, variables: env });
    const whole = (await untilText(client, id)) - began;
    added.push(whole - alone.at(-1));
    addedToCold.push(whole - cold);
    await bulldog("wait", id);
  }
  return [
    { name: `${harness}: its own time to first text`, value: percentile(alone, 0.5), unit: "ms" },
    { name: `${harness}: what Bulldog adds to that`, value: percentile(added, 0.5), unit: "ms" },
    {
      name: `${harness}: what it adds to a start with an empty temp folder`,
      value: percentile(addedToCold, 0.5),
      unit: "ms",
    },
  ];
}

export default async function () {
  if (!existsSync(BIN)) {
    console.error("Skipped the harnesses. Install them: bash scripts/install-harnesses.sh $PWD/.cache/harnesses");
    return [];
  }
  const model = await startScriptedModel();
  const rows = [];
  try {
    for (const harness of process.env.BULLDOG_BENCH_HARNESSES?.split(",") ?? Object.keys(PROGRAMS)) {
      const env = { PATH, ...Object.fromEntries(KEYS) };
      rows.push(...(await withScratch((scratch) => measure(harness, scratch, model), env)));
    }
  } finally {
    model.close();
  }
  return rows;
}
