import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DEMO_CHECK, DEMO_FILES, DEMO_SCRIPT, DEMO_TASK } from "../../testing/demo.ts";
import { progress } from "../output.ts";
import { requireLocal } from "../remote.ts";
import { makeSample } from "../sample.ts";
import type { ScenarioOptions } from "../scenarios.ts";
import { run } from "./run.ts";

export async function demo(options: ScenarioOptions & { detach?: boolean }): Promise<void> {
  if (options.list || options.scenario !== undefined) return (await import("../scenarios.ts")).scenarios(options);
  requireLocal("demo");
  const sample = await makeSample(await mkdtemp(join(tmpdir(), "bulldog-demo-")), DEMO_FILES, DEMO_SCRIPT);
  progress(
    `This demo's agent is scripted: no model is called. The server, the runner, git and the checks are real.\nSample repository: ${sample.cwd}\n`,
  );
  await run(DEMO_TASK, { json: options.json, detach: options.detach, ...sample, check: [DEMO_CHECK] });
}
