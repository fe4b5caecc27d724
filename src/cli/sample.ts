import { writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { quote } from "shell-quote";
import { makeRepository } from "../evals/project.ts";
import { requireSandbox } from "../host/sandbox.ts";
import { type Script, scriptedAgentCommand } from "../testing/script.ts";
import type { RunOptions } from "./request/request.ts";

/** Makes a sample repository and a scripted agent in `folder`, and returns the flags that name them. */
export async function makeSample(folder: string, files: Record<string, string>, script: Script): Promise<RunOptions> {
  const [cwd = "", file = ""] = ["sample", "script.json"].map((name) => join(folder, name));
  await Promise.all([
    makeRepository(cwd, files, "Add code, and a test of it"),
    writeFile(file, JSON.stringify(script)),
  ]);
  // Only Bulldog's own code runs here, so the demo may go ahead where no sandbox can start.
  const sandbox = await requireSandbox().then(
    () => "auto" as const,
    () => "off" as const,
  );
  process.env.PATH = `${dirname(process.execPath)}${delimiter}${process.env.PATH}`;
  return { cwd, sandbox, agent: "acp", command: quote(scriptedAgentCommand(file)) };
}
