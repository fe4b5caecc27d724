// Gets a first run going: takes the harness that is ready, and offers to install one that is missing.

import { createInterface } from "node:readline/promises";
import { HARNESSES } from "../../drivers/harnesses.ts";
import { install, installFolder } from "../../drivers/home/install.ts";
import { PINS } from "../../drivers/home/pins.ts";
import { findProgram, installFix, nodeFix, type Survey, surveyAll } from "../../drivers/home/survey.ts";
import { Home } from "../../host/home.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { canAsk, progress } from "../output.ts";
import { isElsewhere } from "./agent.ts";
import type { AgentFlags } from "./choose-agent.ts";

/** False where there is no terminal to ask on. */
export async function confirm(question: string): Promise<boolean> {
  if (!canAsk()) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [Y/n] `).catch(() => "no");
  terminal.close();
  return /^(y|yes)?$/i.test(answer.trim());
}

export async function installPinned(home: Home, name: string): Promise<void> {
  const pin = PINS[name];
  if (!pin) {
    if (findProgram(home, name)) return;
    throw new BulldogError("harness_missing", `${name} is not on npm, so Bulldog cannot fetch it. ${installFix(name)}`);
  }
  const fix = nodeFix(name, null);
  if (fix) throw new BulldogError("node_too_old", fix);
  progress(`Installing ${pin.package} ${pin.version}…`);
  await install(pin, installFolder(home.create(), name, pin));
}

export async function offerInstall(name: string): Promise<void> {
  const home = new Home();
  const pin = Object.hasOwn(HARNESSES, name) && PINS[name];
  if (!pin || findProgram(home, name)) return;
  if (await confirm(`${name} needs ${pin.package}. Install ${pin.version} in Bulldog's own folder?`))
    await installPinned(home, name);
}

/** The name of the harness for a run that names none. A custom endpoint needs no login. */
export async function findReadyAgent({
  command,
  baseUrl,
  on,
}: Pick<AgentFlags, "command" | "baseUrl" | "on">): Promise<string> {
  if (isElsewhere(on))
    throw new BulldogError("bad_usage", "Name the agent with --agent. `bulldog env probe` lists a runner's harnesses.");
  if (command !== undefined)
    throw new BulldogError("bad_usage", "--command needs --agent, to say how to speak to it. Try --agent acp.");
  const all = (await surveyAll(new Home())).filter(({ name }) => !baseUrl || HARNESSES[name]?.takesBaseUrl);
  const runs = ({ path, nodeFix }: Survey): boolean => path !== null && nodeFix === null;
  const ready =
    all.find((each) => runs(each) && (each.hasSubscription || baseUrl)) ?? all.find((each) => runs(each) && each.login);
  // Someone who uses Claude has its login, and not yet its bridge.
  const chosen = ready ?? all.find(({ hasSubscription }) => hasSubscription);
  if (!chosen) {
    const message = "No agent is ready. `bulldog doctor` shows what each one lacks, and `bulldog demo` needs none.";
    throw new BulldogError("harness_missing", message);
  }
  progress(`Using ${chosen.name}, which ${ready ? "is ready" : "you are logged in to"}. Choose another with --agent.`);
  return chosen.name;
}
