import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { quote } from "shell-quote";
import { requireSandbox } from "../../host/sandbox.ts";
import { DEMO_CHECK, DEMO_FILES, DEMO_SCRIPT, DEMO_TASK } from "../../testing/demo.ts";
import { scriptedAgentCommand } from "../../testing/script.ts";
import { BULLDOG_IDENTITY, Git } from "../../workspace/git.ts";
import { type CommonOptions, progress } from "../output.ts";
import { run } from "./run.ts";

async function makeSample(folder: string): Promise<void> {
  await mkdir(folder);
  for (const [name, content] of Object.entries(DEMO_FILES)) await writeFile(join(folder, name), content);
  const git = Git.user(folder).with({ ...BULLDOG_IDENTITY, GIT_CONFIG_GLOBAL: "/dev/null" });
  await git.run(["init", "--quiet", "--initial-branch=main"]);
  await git.run(["add", "."]);
  await git.run(["commit", "--quiet", "--message=Add a parser, and a test for dates that it fails"]);
}

export async function demo({ json, detach }: CommonOptions & { detach?: boolean }): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "bulldog-demo-"));
  const [cwd = "", script = ""] = ["sample", "script.json"].map((name) => join(folder, name));
  await Promise.all([makeSample(cwd), writeFile(script, JSON.stringify(DEMO_SCRIPT))]);
  progress(
    `This demo's agent is scripted: no model is called. The server, the runner, git and the checks are real.\nSample repository: ${cwd}\n`,
  );
  // Only Bulldog's own code runs here, so the demo may go ahead where no sandbox can start.
  const sandbox = await requireSandbox().then(
    () => "auto" as const,
    () => "off" as const,
  );
  process.env.PATH = `${dirname(process.execPath)}${delimiter}${process.env.PATH}`;
  await run(DEMO_TASK, {
    json,
    detach,
    cwd,
    sandbox,
    agent: "acp",
    command: quote(scriptedAgentCommand(script)),
    check: [DEMO_CHECK],
  });
}
