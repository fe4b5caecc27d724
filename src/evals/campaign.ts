// Runs a suite. Each step is on disk before the next begins, so a campaign that is killed goes on where it was.
import { hash } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { BulldogClient } from "../client/client.ts";
import { type Home, readState, writePrivate } from "../host/home.ts";
import { realPath } from "../host/sandbox.ts";
import { tryLock } from "../host/sqlite.ts";
import { isTerminal } from "../protocol/authority.ts";
import { claim } from "../protocol/claims.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import type { IssueSpec, Variables } from "../protocol/issue.ts";
import type { StoredEvent } from "../protocol/prp/event.ts";
import { COST_EPSILON } from "../protocol/spend.ts";
import { type IssueView, isSettled } from "../protocol/views.ts";
import { HOLDS } from "../protocol/wording.ts";
import { findRepository } from "../workspace/repository.ts";
import { userTrees } from "../workspace/sight.ts";
import { fanOut, follow } from "./fan-out.ts";
import { type Hidden, runHidden } from "./hidden.ts";
import { findOrigin, makeProject, type Origin } from "./project.ts";
import type { ParsedSuite, SuiteAgent, SuiteTask } from "./suite.ts";
import { broken, type Cell, emptyTrial, hasPassed, measure, type Trial, toTrial, withHidden } from "./trial.ts";

export interface CampaignOptions extends ParsedSuite {
  /** The suite's absolute path. Paths in the suite start from its folder. */
  file: string;
  /** Where reports will go, which agents must not see either. */
  reports: string[];
  fresh?: boolean;
  concurrency: number;
  /** For the hidden checks, which run on this machine wherever the agents do. */
  sandbox: IssueSpec["sandbox"];
  home: Home;
  client: BulldogClient;
  /** Makes the request for a task in the repository at `cwd`, and puts its base into the store named. */
  request(
    task: SuiteTask,
    agent: SuiteAgent,
    cwd: string,
    storeId: string,
  ): Promise<{ spec: IssueSpec; variables: Variables }>;
  /** Brings a finished issue's result into this machine's store. */
  fetchResult(issue: IssueView): Promise<void>;
  onTrial(trial: Trial): void;
}

export type State = { id: string; origins: (Origin | null)[]; isFinished?: boolean };
type Slot = { name: string; cell: Cell; task: SuiteTask; taskAt: number; agent: SuiteAgent };
/** Written once the issue is made. If a crash comes between, the idempotency key finds that issue again. */
export type Saved = { issueId?: string; trial?: Trial; isFinal?: boolean };

const digest = (value: unknown): string => hash("sha256", JSON.stringify(value)).slice(0, 16);

/** What stopped an issue through no fault of its agent, and would stop the next one too. */
function obstacleOf({ key, path, runs }: IssueView): string | undefined {
  const delay = path?.kind === "queued" && path.delay;
  if (delay && delay.code !== "issue_budget") return `${delay.reason} Run: ${delay.command.replace(/ISSUE$/, key)}`;
  const failure = path && runs.at(-1)?.failure;
  return failure?.code === "provider_login" ? `${failure.message}\nThen run: bulldog retry ${key}` : undefined;
}

export class Campaign {
  readonly folder: string;
  readonly isResumed: boolean;
  readonly slots: Slot[];
  readonly #options: CampaignOptions;
  readonly #state: State;
  readonly #secret: string[];
  readonly #hide: string[];
  readonly #saved = new Map<string, Saved>();
  readonly #projects = new Map<number, Promise<string>>();
  #halt: string | undefined;

  private constructor(options: CampaignOptions, folder: string, state: State, secret: string[], trees: string[]) {
    const { tasks, agents, repeats } = options.suite;
    [this.#options, this.#state, this.#secret] = [options, state, secret];
    this.#hide = [...new Set([...trees, ...secret])];
    this.folder = join(folder, state.id);
    this.isResumed = existsSync(this.folder);
    // Agents take turns, so that a budget cuts them all alike.
    this.slots = Array.from({ length: repeats }, (_, at) => at + 1).flatMap((repeat) =>
      tasks.flatMap((task, taskAt) =>
        agents.map((agent, at) => ({
          name: `${taskAt}-${at}-${repeat}`,
          cell: { task: task.name, agent: agent.name, repeat },
          task,
          taskAt,
          agent,
        })),
      ),
    );
    for (const { name } of this.slots) {
      const saved = readState<Saved>(join(this.folder, `${name}.json`));
      if (saved) this.#saved.set(name, saved);
    }
  }

  /** Checks the suite's paths, and takes up its unfinished campaign if nothing but the budget has changed. */
  static async open(options: CampaignOptions): Promise<Campaign> {
    const { suite, refuse, home } = options;
    const file = realPath(options.file);
    const folder = join(home.create().root, "evals", digest([file, { ...suite, budget: null }]));
    mkdirSync(folder, { recursive: true });
    if (!tryLock(join(folder, "lock")))
      throw new BulldogError("wrong_state", "This suite is already running. Wait for that command, or end it.");
    const secret = [file, ...options.reports.map(realPath)];
    const origins: State["origins"] = [];
    for (const [at, task] of suite.tasks.entries()) {
      origins.push(
        await findOrigin(task, dirname(options.file)).catch((error) =>
          refuse(["tasks", at], error.message.replace("--from", "from").replace("--cwd", "repository")),
        ),
      );
      for (const [path, source] of Object.entries(task.hidden?.files ?? {})) {
        const found = resolve(dirname(options.file), source);
        if (!existsSync(found)) refuse(["tasks", at, "hidden", "files", path], `There is no file or folder ${found}`);
        secret.push(realPath(found));
      }
    }
    // The history of a repository that holds a secret file holds it too.
    const holders = await Promise.all(
      [...new Set(secret.map(dirname))].map((each) => findRepository(each).catch(() => null)),
    );
    const roots = new Set([...holders, ...origins.map((each) => each?.repository)].flatMap((each) => each?.root ?? []));
    const last = readState<State>(join(folder, "state.json"));
    const state = last && !last.isFinished && !options.fresh ? last : { id: crypto.randomUUID(), origins };
    writePrivate(join(folder, "state.json"), JSON.stringify(state));
    return new Campaign(options, folder, state, secret, [...roots].flatMap(userTrees));
  }

  /** Gives one trial for each slot. `halt` says why some did not start. */
  async run(): Promise<{ trials: Trial[]; isFinished: boolean; halt: string | undefined }> {
    const trials = new Map<Slot, Trial>();
    await fanOut(this.slots, this.#options.concurrency, async (slot) => {
      const trial = await this.#try(slot).catch((error) => {
        const { code, message } = toFailure(error);
        const reason = message.replace(/ and retry, .*--check/, "");
        if (/^server_|^check_program_missing$/.test(code)) this.#halt ??= reason;
        return broken(this.#saved.get(slot.name)?.trial ?? emptyTrial(slot.cell, "broken", reason), reason);
      });
      trials.set(slot, trial);
      this.#options.onTrial(trial);
    });
    const isFinished = this.slots.every(({ name }) => this.#saved.get(name)?.isFinal);
    writePrivate(join(dirname(this.folder), "state.json"), JSON.stringify({ ...this.#state, isFinished }));
    return { trials: this.slots.map((slot) => trials.get(slot) as Trial), isFinished, halt: this.#halt };
  }

  #save({ name }: Slot, change: Saved): void {
    this.#saved.set(name, { ...this.#saved.get(name), ...change });
    writePrivate(join(this.folder, `${name}.json`), JSON.stringify(this.#saved.get(name)));
  }

  /** Counts the trials under way too. A cost that is not known cannot be held to a budget. */
  async #spentBudget(): Promise<string | undefined> {
    const { client, suite } = this.#options;
    const { tokens = Infinity, cost = Infinity, time = Infinity } = suite.budget;
    const saved = [...this.#saved.values()];
    const used = await Promise.all(
      saved.map(({ trial, issueId }) => trial ?? (issueId ? client.getIssue(issueId).then(measure) : undefined)),
    );
    const sum = (field: "tokens" | "costUsd" | "timeMs"): number =>
      used.reduce((total, each) => total + (each?.[field] ?? 0), 0);
    if (sum("tokens") >= tokens) return "The campaign has used up its tokens. Raise budget.tokens.";
    if (sum("timeMs") >= time) return "The campaign has used up its time. Raise budget.time.";
    if (cost - sum("costUsd") < COST_EPSILON) return "The campaign has used up its money. Raise budget.cost.";
    const blind =
      suite.budget.cost && saved.find(({ trial }) => trial?.costUsd === null && (trial.tokens || trial.saidDone));
    return blind ? `${blind.trial?.agent} reported no cost. Replace budget.cost with tokens or time.` : undefined;
  }

  async #try(slot: Slot): Promise<Trial> {
    const { client, home, request } = this.#options;
    const { name, cell, task, taskAt, agent } = slot;
    const saved = this.#saved.get(name);
    if (saved?.isFinal) return saved.trial as Trial;
    const halt = saved ? undefined : (this.#halt ?? (await this.#spentBudget()));
    this.#halt ??= halt;
    if (halt) return emptyTrial(cell, "missing", halt);

    const project =
      this.#projects.get(taskAt) ??
      makeProject(home, join(this.folder, `task-${taskAt}`), task, this.#state.origins[taskAt] ?? null, this.#secret);
    this.#projects.set(taskAt, project);
    const idempotencyKey = `eval ${this.#state.id} ${name}`;
    // An agent can read its whole object store, so no two trials share one.
    const { spec, variables } = await request(task, agent, await project, digest(idempotencyKey));
    // With a claim, an agent could read another trial's report, hand its work and its bill on, or sleep for days.
    const alone = { ...spec, hide: this.#hide, withhold: claim.options };
    const { id } = await client.createIssue({ spec: alone, variables, idempotencyKey });
    this.#save(slot, { issueId: id });
    const events: StoredEvent[] = [];
    const issue = await follow(client, id, isSettled, (more) => events.push(...more));
    const obstacle = saved?.trial ? undefined : obstacleOf(issue);
    this.#halt ??= obstacle;
    if (obstacle) return { ...emptyTrial(cell, "missing", obstacle), key: issue.key };
    let trial = saved?.trial ?? toTrial(cell, issue, events);
    this.#save(slot, { trial });
    // Nobody answers a trial, and a harness that waits for an answer would hold its slot.
    if (!isTerminal(issue.status)) await client.act(id, "cancel");
    if (task.hidden && hasPassed(trial)) trial = await this.#grade(trial, issue, variables, task.hidden);
    this.#save(slot, { trial, isFinal: true });
    return trial;
  }

  async #grade(trial: Trial, issue: IssueView, variables: Variables, { checks, files }: Hidden): Promise<Trial> {
    const { home, file, sandbox, fetchResult } = this.#options;
    const sources = Object.entries(files).map(([path, source]) => [path, resolve(dirname(file), source)]);
    await fetchResult(issue);
    const here = { ...issue, spec: { ...issue.spec, sandbox, hide: this.#hide } };
    const graded = withHidden(
      trial,
      await runHidden(home, here, variables, { checks, files: Object.fromEntries(sources) }),
    );
    // An issue with no check of its own ends on the agent's word, even if the agent did nothing.
    const isIdle = hasPassed(graded) && issue.verdict?.proof?.changeCount === 0;
    return isIdle ? { ...graded, outcome: "failed", reason: HOLDS.no_change(null) } : graded;
  }
}
