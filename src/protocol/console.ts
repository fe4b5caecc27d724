// What the console's own routes take and return.
import * as z from "zod";
import type { TokenScope } from "./access.ts";
import { MAX_TASK_CHARACTERS, variables } from "./issue.ts";
import type { StoredEvent } from "./prp/event.ts";

/** What `bulldog open` lends a browser from the shell that it ran in. */
export const shell = z.strictObject({
  cwd: z.string(),
  /** The harnesses that are installed there. */
  harnesses: z.array(z.string()),
  variables,
});
export type Shell = z.infer<typeof shell>;

export interface BrowserSession extends Omit<Shell, "variables"> {
  /** The token's name. Null for the local operator's. */
  name: string | null;
  scope: TokenScope;
  /** Whether the server can launch, relaunch and merge for this caller. A team server never can. */
  errands: boolean;
  /** Null for any token but a browser's. */
  expiresAt: string | null;
}

const word = z
  .string()
  .trim()
  .max(10_000)
  .regex(/^[^\0]*$/, "Expected no NUL character");

/** The fields of `bulldog run`, as a person types them. Without a repository it starts a chat. */
export const launchRequest = z.strictObject({
  task: z.string().max(MAX_TASK_CHARACTERS),
  repository: word.optional(),
  agent: word.optional(),
  command: word.optional(),
  model: word.optional(),
  checks: z.array(word).max(50).optional(),
  review: z.boolean().optional(),
  mode: word.optional(),
  permissions: word.optional(),
  sandbox: word.optional(),
  attempts: word.optional(),
  timeout: word.optional(),
  maxTokens: word.optional(),
  maxCost: word.optional(),
});
export type LaunchRequest = z.infer<typeof launchRequest>;

export const relaunchRequest = z.strictObject({ message: z.string().trim().max(MAX_TASK_CHARACTERS).optional() });

export interface Launched {
  key: string;
  /** What `bulldog run` says about the base, such as the files that it left out. */
  notes: string[];
}

/** A stretch of an issue's events, oldest first. It may span runs. */
export interface EventPage {
  events: StoredEvent[];
  /** Pass it as `before` for the page before this one. Null at the issue's first event. */
  earlier: string | null;
  /** Pass it as `after` to follow on from this page. */
  cursor: string;
}

/** What a shipped scenario came to. All but its events are the same each time. */
export interface ScenarioOutcome {
  name: string;
  about: string;
  asExpected: boolean;
  issues: object[];
  /** A line for each issue. */
  summary: string[];
  events: StoredEvent[];
}
