// The cases that take a whole issue through the command line.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shell-quote";
import { CLI_PATH } from "../../host/install.ts";
import { REPLY_USAGE, type Reply } from "../scripted-model.ts";
import type { Rig } from "./rig.ts";

export const FINISH: Reply = { call: { name: "paperclip_finish", input: { summary: "It is done." } } };

const attempt = (value: number): Reply[] => [
  { text: `Trying ${value}.`, shell: `echo ${value} > answer` },
  FINISH,
  { text: "Reported." },
];

/** Runs an issue whose check wants the answer 42, with a model that tries each of `values` in turn. */
async function runIssue(rig: Rig, values: number[]): Promise<void> {
  const { command, sandbox = true } = rig.target;
  const env = { ...rig.target.env, ...rig.keys, HOME: join(rig.root, "home"), BULLDOG_HOME: join(rig.root, "state") };
  const exec = (program: string, ...args: string[]): Promise<{ stdout: string; stderr: string }> =>
    new Promise((resolve) => {
      execFile(program, args, { cwd: rig.cwd, env }, (_, stdout, stderr) => resolve({ stdout, stderr }));
    });
  const bulldog = (...args: string[]): ReturnType<typeof exec> => exec(process.execPath, CLI_PATH, ...args, "--json");
  writeFileSync(join(rig.cwd, "answer"), "0\n");
  await exec("git", "init");
  await exec("git", "add", ".");
  await exec("git", "-c", "user.name=Rig", "-c", "user.email=rig@localhost", "commit", "--message=Start");
  rig.defer(() => bulldog("stop"));
  rig.model.script(values.flatMap(attempt));

  const { stdout, stderr } = await bulldog(
    ...["run", "Find the answer", "--agent", rig.harness, "--command", quote(command), "--model", rig.modelId],
    ...["--base-url", rig.model.url, "--sandbox", sandbox ? "auto" : "off"],
    ...["--check", 'echo "found $(cat answer)"; grep -qx 42 answer'],
  );
  const { key, basis, attempts, branch, usage } = JSON.parse(stdout);
  assert.deepEqual({ basis, attempts }, { basis: "verified", attempts: values.length }, stderr);
  assert.equal((await exec("git", "show", `${branch}:answer`)).stdout, "42\n");
  const requests = 3 * values.length;
  assert.equal(usage.inputTokens, requests * (REPLY_USAGE.input - REPLY_USAGE.cached));
  assert.equal(usage.outputTokens, requests * REPLY_USAGE.output);
  if (!rig.traits.reportsCost) assert.equal(usage.costUsd, null);
  for (const line of (await bulldog("logs", key)).stdout.trim().split("\n")) {
    const { seq, ...event } = JSON.parse(line);
    rig.events.push(event);
  }
  assert.equal(rig.text, values.map((value) => `Trying ${value}.Reported.`).join(""));
}

export async function verifiedBranch(rig: Rig): Promise<string> {
  if (rig.target.driver) return "not observed";
  await runIssue(rig, [42]);
  return "yes";
}

export async function repair(rig: Rig): Promise<string> {
  if (rig.target.driver) return "not observed";
  await runIssue(rig, [41, 42]);
  assert.equal(rig.payloads("session.resumed").length, 1);
  assert.match(rig.lastRequest, /Find the answer.*Trying 41.*found 41/s);
  return "yes";
}
