// Turns `bulldog run`'s arguments into an issue. Whatever is wrong with them is found here, before anything starts.

import { resolve } from "node:path";
import type * as z from "zod";
import { requireSupport } from "../../drivers/harnesses.ts";
import { chooseSandbox } from "../../host/sandbox.ts";
import { contractTerms } from "../../protocol/contract.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { type IssueSpec, issueSpec, type Variables } from "../../protocol/issue.ts";
import type { PermissionMode, WorkMode } from "../../protocol/modes.ts";
import { limitSettings } from "../../protocol/units.ts";
import { findRepository, type Repository, requireBranchRoom, resolveCommit } from "../../workspace/repository.ts";
import { parseFlags } from "../flags.ts";
import type { CommonOptions } from "../output.ts";
import { captureVariables, isElsewhere } from "./agent.ts";
import { type AgentFlags, chooseAgent, requireCost } from "./choose-agent.ts";
import { type Config, readConfig } from "./config.ts";
import { readJsonFile } from "./files.ts";
import { refuseTreeFlags } from "./hosted.ts";
import { findReadyAgent } from "./ready-agent.ts";
import { readTask } from "./task.ts";

export interface RunOptions extends AgentFlags, CommonOptions, z.input<typeof limitSettings> {
  taskFile?: string;
  cwd?: string;
  from?: string;
  agent?: string;
  fallback?: string[];
  race?: string[];
  /** One of several agents, which the model in `bulldog.json` cannot all suit. */
  isCompared?: boolean;
  mode?: WorkMode;
  permissions?: PermissionMode;
  reasoning?: boolean;
  after?: string[];
  withhold?: string[];
  check?: string[];
  setup?: string;
  protect?: string[];
  trust?: boolean;
  review?: boolean;
  trace?: boolean;
  reviewer?: string;
  contract?: string;
  sandbox?: "auto" | "off";
  detach?: boolean;
  idempotencyKey?: string;
}

function requireAbleAgents({ agent, fallback, mode, permissions, reasoning, sandbox, limits }: IssueSpec): void {
  for (const each of [agent, ...fallback]) {
    requireSupport(each.harness, { workMode: mode, permissions, reasoning, isSandboxed: sandbox === "auto" });
    if (limits.maxCostUsd) requireCost(each, "--max-cost");
  }
}

function refuseLocalPaths({ agent, fallback }: IssueSpec): void {
  for (const { skills = [], mcpServers = [], home = "" } of [agent, ...fallback]) {
    if (skills.length === 0 && !home.startsWith("/") && mcpServers.every((server) => "url" in server)) continue;
    const cause = "Skills, MCP servers with a command and prepared homes are files on this machine, and do not travel.";
    throw new BulldogError("bad_usage", `${cause} Leave them out, or run with a local server and no --on.`);
  }
}

/** A flag comes before `bulldog.json`. */
function limitsOf(options: RunOptions, config: Config): Partial<IssueSpec["limits"]> {
  const { attempts, timeout, checkTimeout, maxTokens, maxCost, maxTime } = {
    ...config,
    ...parseFlags(limitSettings, options),
  };
  return {
    attempts,
    timeoutMs: timeout,
    checkTimeoutMs: checkTimeout,
    maxTokens,
    maxCostUsd: maxCost,
    maxTimeMs: maxTime,
  };
}

/** The spec's base is the commit to start from. The user's unsaved work is not yet part of it. */
export async function buildRequest(
  task: string | undefined,
  options: RunOptions,
): Promise<{ spec: IssueSpec; variables: Variables; repository: Repository }> {
  const text = await readTask(task, options.taskFile);
  const terms =
    options.contract === undefined ? undefined : readJsonFile(contractTerms, "--contract", options.contract);
  const sandbox = options.sandbox === "off" || isElsewhere(options.on) ? undefined : chooseSandbox();
  sandbox?.catch(() => {});
  const repository = await findRepository(resolve(options.cwd ?? "."));
  const [base] = await Promise.all([resolveCommit(repository, options.from), requireBranchRoom(repository)]);
  const config = readConfig(repository);
  const limits = limitsOf(options, config);
  const first = await chooseAgent(
    options.agent ?? config.agent ?? (await findReadyAgent(options)),
    options,
    options.isCompared && options.agent !== config.agent ? undefined : config.model,
  );
  if (first.agent.home && !options.agent && !options.home)
    throw new BulldogError(
      "bad_config",
      `bulldog.json cannot choose ${config.agent}, whose home is not private. Pass it with --agent.`,
    );
  const others = await Promise.all((options.fallback ?? []).map((name) => chooseAgent(name, { on: options.on })));
  // The repository's own checks are for an agent that has its files.
  const forTree: typeof config = first.agent.hosted ? {} : config;
  const named = (field: "env" | "secrets"): string[] => [...new Set([first, ...others].flatMap((each) => each[field]))];
  const spec = parseFlags(issueSpec, {
    task: text,
    agent: first.agent,
    fallback: others.map(({ agent }) => agent),
    mode: options.mode,
    permissions: options.permissions,
    reasoning: options.reasoning === false ? "off" : undefined,
    on: options.on,
    after: options.after,
    withhold: options.withhold,
    workspace: { repository: repository.root, subfolder: repository.subfolder, storeId: repository.storeId, base },
    checks: [...new Set(options.check ?? forTree.checks)],
    setup: options.setup ?? forTree.setup,
    protect: [...(forTree.protect ?? []), ...(options.protect ?? [])],
    trust: options.trust,
    review: options.review,
    trace: options.trace,
    contract: options.reviewer === undefined ? terms : { ...terms, reviewer: options.reviewer },
    sandbox: options.sandbox,
    env: named("env"),
    secrets: named("secrets"),
    limits,
  });
  refuseTreeFlags(spec);
  const variables = captureVariables(spec);
  // A hosted agent needs no sandbox. What it delegates to a local one still does.
  if (sandbox) spec.sandbox = await (spec.agent.hosted ? sandbox.catch(() => spec.sandbox) : sandbox);
  if (isElsewhere(spec.on)) refuseLocalPaths(spec);
  requireAbleAgents(spec);
  return { spec, variables, repository };
}
