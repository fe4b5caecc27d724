import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { quote } from "shell-quote";
import * as z from "zod";
import { Campaign } from "../../evals/campaign.ts";
import { toHtml } from "../../evals/page.ts";
import { LEGEND, scoreRows, titleOf, toJunit, toMarkdown } from "../../evals/report.ts";
import { type Report, score } from "../../evals/scores.ts";
import { type ParsedSuite, parseSuite, type Suite, type SuiteAgent, type SuiteTask } from "../../evals/suite.ts";
import { hasPassed, type Trial } from "../../evals/trial.ts";
import { Home } from "../../host/home.ts";
import { chooseSandbox } from "../../host/sandbox.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import { agentSpec, ONE_SHOT_HARNESS } from "../../protocol/issue.ts";
import { count, headline } from "../../protocol/text.ts";
import { amount } from "../../protocol/units.ts";
import { scriptedAgentCommand } from "../../testing/script.ts";
import { connect } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { parseFlags } from "../flags.ts";
import { fetchInto } from "../objects.ts";
import { type CommonOptions, jsonLine, print, progress, table } from "../output.ts";
import { captureVariables } from "../request/agent.ts";
import { chooseAgent, requireCost } from "../request/choose-agent.ts";
import { readText } from "../request/files.ts";
import { buildRequest, type RunOptions } from "../request/request.ts";
import { placeBase } from "../request/start.ts";

const MAX_SUITE_BYTES = 4 * 1024 * 1024;
const BAR_WIDTH = 24;
const FORMATS = { json: jsonLine, xml: toJunit, md: toMarkdown, html: toHtml };
const flags = z.object({
  concurrency: amount.default(4),
  sandbox: z.enum(["auto", "off"]).optional(),
  on: z.string().optional(),
});

function readSuite(name: string): ParsedSuite {
  const stats = statSync(name, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_SUITE_BYTES)
    throw new BulldogError(
      "bad_suite",
      `${name} ${stats?.isFile() ? "is over 4 MiB" : "is not a file"}. Name a suite in YAML or JSON.`,
    );
  return parseSuite(readText("The suite", name), name);
}

function agentFlags({
  name,
  agent = name,
  secrets: secret,
  script,
  ...rest
}: SuiteAgent): RunOptions & { agent: string } {
  if (!script) return { ...rest, agent, secret };
  JSON.parse(readText("script", script));
  return { ...rest, agent: "acp", secret, command: quote(scriptedAgentCommand(resolve(script))) };
}

function taskFlags(suite: Suite, task: SuiteTask): RunOptions {
  const { attempts, timeout, checkTimeout, maxTokens, maxCost, maxTime, checks, setup, protect } = {
    ...suite,
    ...task,
  };
  const ms = (value: number | undefined): string | undefined => (value ? `${value}ms` : undefined);
  const limits = {
    attempts,
    maxTokens,
    maxCost,
    timeout: ms(timeout),
    checkTimeout: ms(checkTimeout),
    maxTime: ms(maxTime),
  };
  const given = Object.fromEntries(Object.entries(limits).filter(([, value]) => value !== undefined));
  // With hidden checks alone the issue ends on the agent's word, which they then test.
  return { ...given, check: checks, setup, protect, trust: checks.length === 0, isCompared: true };
}

/** Finds what is wrong with an agent before any money is spent on the others. */
async function requireAgent({ suite, refuse }: ParsedSuite, each: SuiteAgent, at: number, on?: string): Promise<void> {
  try {
    const options = { ...agentFlags(each), on };
    const chosen = await chooseAgent(options.agent, options);
    if (chosen.agent.harness === ONE_SHOT_HARNESS)
      throw new Error("A one-shot command makes no claim to be verified. Use a harness.");
    if (chosen.agent.hosted) throw new Error("A hosted agent leaves no files to check. Use a harness that runs here.");
    parseFlags(agentSpec, chosen.agent);
    if (suite.budget.cost) requireCost(chosen.agent, "budget.cost");
    if ([suite, ...suite.tasks].some(({ maxCost }) => maxCost)) requireCost(chosen.agent, "maxCost");
    captureVariables({ ...chosen, on, fallback: [] });
  } catch (error) {
    refuse(["agents", at], toFailure(error).message);
  }
}

/** A terminal gets one line that is redrawn, and a log one line for each trial. */
function showProgress(done: Trial[], total: number): void {
  const last = done.at(-1);
  const filled = Math.floor((BAR_WIDTH * done.length) / total);
  const bar = `[${"#".repeat(filled).padEnd(BAR_WIDTH, "-")}] ${done.length}/${total}, ${done.filter(hasPassed).length} passed`;
  if (process.stderr.isTTY) process.stderr.write(`\r${bar}${done.length === total ? "\n" : ""}`);
  else if (last && last.outcome !== "missing") progress(`${bar}  ${titleOf(last)}: ${last.outcome}`);
}

function deliverReport(report: Report, folder: string, options: CommonOptions): void {
  mkdirSync(folder, { recursive: true });
  for (const [type, render] of Object.entries(FORMATS)) writeFileSync(join(folder, `report.${type}`), render(report));
  const failures = report.trials.filter((trial) => !hasPassed(trial) && trial.outcome !== "missing");
  const why = table(
    failures.slice(0, 20).map((trial) => [trial.key ?? "", titleOf(trial), trial.outcome, headline(trial.reason, 160)]),
  );
  print(options, report, [table(scoreRows(report)), LEGEND, why].filter(Boolean).join("\n\n"));
}

async function evaluate(name: string, options: CommonOptions & { out?: string; fresh?: boolean }): Promise<void> {
  const { concurrency, ...place } = parseFlags(flags, options);
  const parsed = readSuite(name);
  const [file, out] = [resolve(name), options.out && resolve(options.out)];
  const reportsIn = (folder: string): string[] => Object.keys(FORMATS).map((type) => join(folder, `report.${type}`));
  if (out && reportsIn(out).includes(file))
    throw new BulldogError("bad_usage", "A report would replace the suite. Give another --out.");
  // Paths in an agent's command start from the suite's folder. Bulldog's home must stay where it was.
  const home = new Home();
  process.env.BULLDOG_HOME = home.root;
  process.chdir(dirname(file));
  for (const [at, agent] of parsed.suite.agents.entries()) await requireAgent(parsed, agent, at, place.on);
  const hasHidden = parsed.suite.tasks.some(({ hidden }) => hidden);
  const sandbox = place.sandbox === "off" ? "off" : hasHidden ? await chooseSandbox() : "auto";
  if (sandbox !== "auto" && hasHidden)
    progress("With no sandbox, an agent that searches this machine can find the hidden checks.");
  if (out) mkdirSync(out, { recursive: true });
  const client = await connect();
  const done: Trial[] = [];
  const campaign: Campaign = await Campaign.open({
    ...parsed,
    ...{ file, home, client, sandbox, concurrency },
    fresh: options.fresh,
    reports: out ? reportsIn(out) : [],
    async request(task, agent, cwd, storeId) {
      const { spec, variables, repository } = await buildRequest(task.task, {
        ...taskFlags(parsed.suite, task),
        ...agentFlags(agent),
        ...place,
        cwd,
      });
      const { workspace } = await placeBase(repository, { ...spec.workspace, storeId }, false);
      return { spec: { ...spec, workspace }, variables };
    },
    fetchResult: (issue) => fetchInto(client, issue, home.store(issue.spec.workspace.storeId)),
    onTrial(trial) {
      done.push(trial);
      showProgress(done, campaign.slots.length);
    },
  });
  progress(
    `${campaign.isResumed ? "Resuming" : "Starting"} ${count(campaign.slots.length, "trial")}. If this command is interrupted, the same one resumes.`,
  );
  showProgress(done, campaign.slots.length);
  const { trials, isFinished, halt } = await campaign.run();
  const report: Report = { suite: basename(file), isFinished, agents: score(trials), trials };
  const folder = out || campaign.folder;
  deliverReport(report, folder, options);
  if (!isFinished)
    progress(
      `${halt ?? "Some trials broke. Mend the cause."}\nWhat did not run counts as failed. The same command then goes on from here.`,
    );
  progress(`Reports: ${join(folder, "report.html")}, with .json, .md and .xml beside it`);
  process.exitCode = trials.every(hasPassed) ? EXIT.done : EXIT.failed;
}

export { evaluate as eval };
