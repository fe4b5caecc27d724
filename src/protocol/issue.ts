import * as z from "zod";
import { assigned, variableName } from "./assigned.ts";
import { claim } from "./claims.ts";
import { contractTerms } from "./contract.ts";
import { permissionMode, workMode } from "./modes.ts";
import { place } from "./place.ts";
import { commitId } from "./proof.ts";
import { name, positive, stableId } from "./prp/fields.ts";

export const MAX_TASK_CHARACTERS = 500_000;

export const issueStatus = z.enum(["backlog", "todo", "in_progress", "in_review", "blocked", "done", "cancelled"]);
export type IssueStatus = z.infer<typeof issueStatus>;

const commandLine = z.string().trim().min(1).max(10_000);
/** Timers hold a signed 32-bit number of milliseconds. */
const duration = positive.max(24 * 24 * 3_600_000, "Expected at most 24 days");

/** The harness that stands for any command with no protocol. */
export const ONE_SHOT_HARNESS = "process";

export const agentName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,39}$/, "Expected up to 40 letters, digits, dots, dashes and underscores");

const URL_LOGIN = /^[^/]*\/\/[^/?#]*@|[?&][\w-]*(key|token|secret|password|sig)=/i;

/** What a hosted agent was at its provider when it was chosen. A run refuses to go on under another `digest`. */
const hostedProfile = z.strictObject({
  settings: z.record(name(80), name(2048)),
  version: name(80),
  model: name(240),
  digest: name(64),
});
export type HostedProfile = z.infer<typeof hostedProfile>;

export const agentSpec = z.strictObject({
  /** Set for a saved agent. */
  name: agentName.optional(),
  harness: name(80),
  /** The executable and its leading arguments. */
  command: z.array(z.string()).min(1),
  model: name(240).optional(),
  baseUrl: z
    .url({ protocol: /^https?$/ })
    .refine((url) => !URL_LOGIN.test(url), "A login in a URL would be stored. Give the key in the provider's variable")
    .optional(),
  ...assigned.shape,
  /** Set for an agent that works in its provider's workspace, and so leaves no tree to check. */
  hosted: hostedProfile.optional(),
  /** The command that runs in its place while the `native` setting is off. */
  oneShot: z.array(z.string()).min(1).optional(),
  /** Agents with the same label share a quota and a login. Without one, all that use the harness do. */
  account: stableId(120).optional(),
});
export type AgentSpec = z.infer<typeof agentSpec>;

export const workspaceSpec = z.strictObject({
  /** The root of the user's working tree. */
  repository: z.string(),
  /** The folder inside it where the run started, or "" for the root. */
  subfolder: z.string(),
  /** Names Bulldog's own object store for this repository. */
  storeId: z.string().regex(/^[0-9a-f]+$/),
  base: commitId,
});
export type WorkspaceSpec = z.infer<typeof workspaceSpec>;

export const limits = z.strictObject({
  attempts: positive.max(100).default(3),
  timeoutMs: duration.default(3_600_000),
  checkTimeoutMs: duration.default(600_000),
  maxTokens: positive.default(5_000_000),
  maxCostUsd: z.number().positive().optional(),
  /** For all runs together. Absent means 8 hours, or eight times a longer `timeoutMs`. */
  maxTimeMs: positive.optional(),
});
export type Limits = z.infer<typeof limits>;

/** Everything a person decided about an issue. It is fixed when the issue is made and holds no secret. */
export const issueSpec = z.strictObject({
  task: z.string().trim().min(1).max(MAX_TASK_CHARACTERS),
  agent: agentSpec,
  /** Agents to move to, in order, while the account is out of quota. */
  fallback: z.array(agentSpec).max(10).default([]),
  mode: workMode.default("standard"),
  /** Holds for the issue's first turn only. */
  reasoning: z.literal("off").optional(),
  permissions: permissionMode.default("approve-all"),
  /** Claims that its runs, and those of the issues it delegates, do not hold. */
  withhold: z.array(claim).default([]),
  /** Issues, by id or key, that must end first. */
  after: z.array(name(160)).max(100).default([]),
  /** The id of the issue that delegated this one. */
  parent: name(160).optional(),
  /** Every run takes the agent's one-shot command. It is set on an issue made while the `native` setting is off. */
  oneShot: z.boolean().default(false),
  /** Where it runs. Absent means the local runner, or on a team server any standing one. */
  on: place.optional(),
  workspace: workspaceSpec,
  checks: z.array(commandLine).max(50).default([]),
  /** Absent means the install command that the lockfile implies; "" means none. */
  setup: z.string().trim().max(10_000).optional(),
  protect: z.array(name(1000)).max(1000).default([]),
  /** Further paths on the runner's machine that the sandbox hides. */
  hide: z.array(name(4096)).max(10_000).optional(),
  trust: z.boolean().default(false),
  review: z.boolean().default(false),
  /** The runner keeps a provider trace. */
  trace: z.boolean().optional(),
  /** The terms of the contract's first revision. */
  contract: contractTerms.optional(),
  /** `isolated`: no sandbox can start, and an operator has marked the whole environment as one. */
  sandbox: z.enum(["auto", "off", "isolated"]).default("auto"),
  env: z.array(variableName).default([]),
  secrets: z.array(variableName).default([]),
  limits: limits.prefault({}),
});
export type IssueSpec = z.infer<typeof issueSpec>;

/** Values from the invoking shell. They are kept in one private file and never reach the database. */
export const variables = z.record(variableName, z.string());
export type Variables = z.infer<typeof variables>;

export const newIssue = z.strictObject({
  spec: issueSpec,
  variables,
  /** A request that repeats an earlier one's key gets the issue that the first one made. */
  idempotencyKey: name(400).optional(),
});
export type NewIssue = z.input<typeof newIssue>;

/** The body of a request that starts an issue again. */
export const resumeRequest = z.strictObject({
  message: z.string().max(MAX_TASK_CHARACTERS).optional(),
  variables: variables.optional(),
});
export type ResumeRequest = z.infer<typeof resumeRequest>;
