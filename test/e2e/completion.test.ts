import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { quote } from "shell-quote";
import { expect, it, onTestFinished } from "vitest";
import { findCandidates } from "../../src/cli/candidates.ts";
import { createProgram } from "../../src/cli/program.ts";
import { SHELLS } from "../support/suites.ts";
import { FIX, PROJECT, World, writeFiles } from "../support/world.ts";

const SET_UP = {
  bash: { start: "bash --norc", load: 'eval "$(bulldog completion bash)"' },
  zsh: { start: "zsh -f", load: 'autoload -U compinit; compinit -uD; eval "$(bulldog completion zsh)"' },
  fish: { start: "fish --no-config", load: "bulldog completion fish | source" },
};

/** Types each line, a tab and Enter into a real shell on a terminal. Gives the arguments that `bulldog` then got. */
async function type(world, shell, lines) {
  const log = join(world.root, `${shell}.log`);
  const real = quote([process.execPath, world.cli]);
  writeFiles(world.root, {
    [`${shell}.log`]: "",
    "bulldog.sh": `#!/bin/sh\ncase $1 in __complete|completion) exec ${real} "$@";; esac\nIFS='|'; echo "$*" >> ${log}`,
  });
  const env = { ...world.env, PATH: `${world.root}:${world.env.PATH}`, TERM: "vt100", LANG: "C.UTF-8" };
  const start = `ln -sf bulldog.sh ../bulldog; exec ${SET_UP[shell].start}`;
  const child = spawn("script", ["-qec", start, "/dev/null"], { cwd: world.repo, env });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdout.resume();
  const logged = () => readFileSync(log, "utf8").split("\n").slice(0, -1);
  for (const [at, keys] of [`${SET_UP[shell].load}; bulldog`, ...lines.map((line) => `bulldog ${line}\t`)].entries()) {
    child.stdin.write(`${keys}\n`);
    await expect.poll(logged).toHaveLength(at + 1);
  }
  child.stdin.write("exit\n");
  await once(child, "close");
  return logged().slice(1);
}

it.runIf(SHELLS.length > 0)(`completes in ${SHELLS.join(", ")}`, async () => {
  const world = new World({ ...PROJECT, "my task.md": "" });
  const { key } = await world.json(["run", "Fix: $(touch ran) \x1b[2J\tit", ...world.agent([FIX]), "--detach"]);
  const cases = {
    "agent pau": "agent|pause",
    'run "two words" --max-to': "run|two words|--max-tokens",
    "run --mode=pl": "run|--mode=plan",
    "run --withhold delegation:t": "run|--withhold|delegation:tasks:create",
    "run --task-file my": "run|--task-file|my task.md",
    "show --history ": `show|--history|${key}`,
    "merge first ": `merge|first|${key}`,
  };
  for (const shell of SHELLS) expect(await type(world, shell, Object.keys(cases)), shell).toEqual(Object.values(cases));
  expect(existsSync(join(world.repo, "ran"))).toBe(false);
});

it.each([
  ["re", ["reject", "retry", "reassess", "requests", "replay"]],
  ["help sh", ["show"]],
  ["_", []],
  ["token l", ["list"]],
  ["logs --f", ["--follow"]],
  ["completion ", ["bash", "zsh", "fish"]],
  ["run --permissions d", ["deny-all"]],
  ["run --check --mode --sandbox o", ["off"]],
  ["agent add x --harness op", ["opencode"]],
  ["move k3f9x2 in_", ["in_progress", "in_review"]],
  ["settings set dailyC", ["dailyCost"]],
  ["demo --scenario kill-s", ["kill-switch"]],
  ["setup cla", ["claude"]],
  ["eval ", undefined],
])("offers for `%s`: %j", async (line, words) => {
  expect((await findCandidates(createProgram(), line.split(" ")))?.map(([word]) => word)).toEqual(words);
});

it("starts no server to complete, and does not wait long for a silent one", async () => {
  const world = new World(null);
  const keys = (env) => world.bulldog(["__complete", "--", "show", ""], { env });
  expect(await keys({})).toEqual({ code: 0, stdout: "", stderr: "" });
  expect(existsSync(world.home)).toBe(false);

  const silent = createServer().listen(0, "127.0.0.1").unref();
  await once(silent, "listening");
  const env = { BULLDOG_URL: `http://127.0.0.1:${silent.address().port}`, BULLDOG_TOKEN: "dummy" };
  expect(await keys(env)).toEqual({ code: 0, stdout: "", stderr: "" });
  silent.close();
});
