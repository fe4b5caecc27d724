// Plays the shipped scenarios. Each gets a server of its own in a scratch home, whose settings and processes it may upset.
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { follow } from "../evals/fan-out.ts";
import { Home } from "../host/home.ts";
import { stopLocalServer } from "../host/local-server.ts";
import type { ScenarioOutcome } from "../protocol/console.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { StoredEvent } from "../protocol/prp/event.ts";
import { type IssueView, isSettled } from "../protocol/views.ts";
import { type Ending, SCENARIOS, type Scenario } from "../testing/scenarios/index.ts";
import { PROJECT } from "../testing/scenarios/sample.ts";
import { removeFolder } from "../workspace/checkout.ts";
import { EXIT } from "./exit.ts";
import { type CommonOptions, print, table } from "./output.ts";
import { buildRequest } from "./request/request.ts";
import { placeBase } from "./request/start.ts";
import { makeSample } from "./sample.ts";

export type ScenarioOptions = CommonOptions & { scenario?: string; list?: boolean; events?: boolean };

const ONE_SHOT = "sh -c 'echo \"export const add = (a, b) => a + b;\" > add.js'";

function toEnding({ status, basis, summary: { holds, attempts }, runs }: IssueView): Ending {
  return {
    status,
    basis,
    holds,
    attempts,
    runs: runs.map(({ mode, failure }) => (failure ? (`${mode} (${failure.code})` as const) : mode)),
  };
}

async function play(
  { name, about, files, options, turns, upset, ends }: Scenario,
  folder: string,
  home: Home,
): Promise<ScenarioOutcome> {
  const sample = await makeSample(folder, { ...PROJECT, ...files }, { turns });
  const flags = { ...sample, check: ["npm test"], oneShot: ONE_SHOT, ...options };
  const { spec, variables, repository } = await buildRequest("Make add add", flags);
  const { client, workspace } = await placeBase(repository, spec.workspace, false);
  const disturb = async (issueId: string): Promise<void> => {
    const { serverPid, runnerPid } = await client.status();
    if (upset === "native-off") await client.changeSettings({ native: false });
    else process.kill(upset === "kill-server" ? serverPid : (runnerPid ?? serverPid), "SIGKILL");
    if (upset !== "kill-runner") await writeFile(join(home.work(issueId), "agent/tree/go"), "");
  };
  if (upset === "native-off-first") await client.changeSettings({ native: false });
  const [issues, events]: [Ending[], StoredEvent[]] = [[], []];
  let isDue = upset && upset !== "native-off-first";
  for (const _ of ends) {
    const { id } = await client.createIssue({ spec: { ...spec, workspace }, variables });
    const issue = await follow(client, id, isSettled, async (more) => {
      events.push(...more);
      if (!isDue || !more.some(({ eventType }) => eventType === "item.delta")) return;
      isDue = false;
      await disturb(id);
    });
    issues.push(toEnding(issue));
  }
  const asExpected = issues.every((ending, at) => isDeepStrictEqual({ ...ending, ...ends[at] }, ending));
  const summary = issues.map(
    ({ status, basis, holds, attempts, runs }) =>
      `status: ${status}; basis: ${basis ?? "none"}; holds: ${holds.join(", ") || "none"}; attempts: ${attempts}; runs: ${runs.join(", ")}`,
  );
  return { name, about, asExpected, issues, summary, events };
}

async function playApart(scenario: Scenario): Promise<ScenarioOutcome> {
  const folder = await mkdtemp(join(tmpdir(), "bulldog-scenario-"));
  // No database, server or collector of the user's may be reached. A server that is left behind soon exits.
  for (const name of Object.keys(process.env)) if (/^(BULLDOG|OTEL)_/.test(name)) delete process.env[name];
  Object.assign(process.env, { BULLDOG_HOME: join(folder, "home"), BULLDOG_IDLE_SECONDS: "30" });
  const home = new Home();
  const clear = (): Promise<void> => stopLocalServer(home).then(() => removeFolder(folder));
  const interrupt = (): void => void clear().finally(() => process.exit(EXIT.cancelled));
  process.once("SIGINT", interrupt);
  return play(scenario, folder, home).finally(() => clear().finally(() => process.off("SIGINT", interrupt)));
}

export async function scenarios(options: ScenarioOptions): Promise<void> {
  const listed = SCENARIOS.map(({ name, about }) => ({ name, about }));
  if (options.list) return print(options, listed, table(listed.map(Object.values)));
  const chosen = SCENARIOS.filter(({ name }) => [name, "all"].includes(options.scenario ?? ""));
  if (chosen.length === 0)
    throw new BulldogError(
      "bad_usage",
      `There is no scenario "${options.scenario}". \`bulldog demo --list\` names them.`,
    );
  for (const scenario of chosen) {
    const { events, ...outcome } = await playApart(scenario);
    const verdict = outcome.asExpected ? "As expected." : `Not as expected: ${JSON.stringify(scenario.ends)}`;
    const text = [`${outcome.name}: ${outcome.about}`, ...outcome.summary, verdict].join("\n  ");
    print(options, options.events ? { ...outcome, events } : outcome, text);
    if (!outcome.asExpected) process.exitCode = EXIT.failed;
  }
}
