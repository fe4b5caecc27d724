// Turns `bulldog run`'s arguments into an issue. Whatever is wrong with them is found here, before anything starts.
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import type * as z from "zod";
import { requireSandbox } from "../host/sandbox.ts";
import { BulldogError } from "../protocol/errors.ts";
import { type IssueSpec, issueSpec, MAX_TASK_CHARACTERS, type Variables } from "../protocol/issue.ts";
import { findRepository, type Repository, resolveCommit } from "../workspace/repository.ts";
import { captureVariables, resolveAgent } from "./agent.ts";
import { decodeText, limitSettings, readConfig } from "./config.ts";
import type { CommonOptions } from "./output.ts";

export interface RunOptions extends CommonOptions, z.input<typeof limitSettings> {
  taskFile?: string;
  cwd?: string;
  from?: string;
  agent?: string;
  command?: string;
  model?: string;
  baseUrl?: string;
  env?: string[];
  secret?: string[];
  check?: string[];
  setup?: string;
  protect?: string[];
  trust?: boolean;
  review?: boolean;
  sandbox?: "auto" | "off";
  detach?: boolean;
}

const FLAG_NAMES: Record<string, string> = {
  checks: "check",
  secrets: "secret",
  timeoutMs: "timeout",
  checkTimeoutMs: "checkTimeout",
};

function parseFlags<T>(schema: z.ZodType<T>, given: unknown): T {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const [issue] = error.issues;
  const field = String(issue?.path.findLast((key) => typeof key === "string"));
  const flag = (FLAG_NAMES[field] ?? field).replace(/[A-Z]/g, "-$&").toLowerCase();
  throw new BulldogError("bad_usage", `--${flag}: ${issue?.message}.`);
}

async function readTask(given: string | undefined, file: string | undefined): Promise<string> {
  if (given !== undefined && file !== undefined)
    throw new BulldogError("bad_usage", "Give the task as an argument or with --task-file, not both.");
  const read = (name: string): Promise<Buffer> =>
    (name === "-" ? buffer(process.stdin) : readFile(name)).catch((cause: Error) => {
      throw new BulldogError("bad_usage", `--task-file could not be read: ${cause.message}`, { cause });
    });
  const task = (file === undefined ? (given ?? "") : decodeText(await read(file), file)).trim();
  if (task === "")
    throw new BulldogError("empty_task", 'The task is empty. Say what to do: bulldog run "Fix the failing test".');
  if (task.length > MAX_TASK_CHARACTERS) {
    throw new BulldogError(
      "too_large",
      `A task may have ${MAX_TASK_CHARACTERS} characters at most. Put the rest in a file in the repository.`,
    );
  }
  return task;
}

/** The spec's base is the commit to start from. The user's unsaved work is not yet part of it. */
export async function buildRequest(
  task: string | undefined,
  options: RunOptions,
): Promise<{ spec: IssueSpec; variables: Variables; repository: Repository }> {
  const text = await readTask(task, options.taskFile);
  const sandbox = options.sandbox === "off" ? undefined : requireSandbox();
  sandbox?.catch(() => {});
  const repository = await findRepository(resolve(options.cwd ?? "."));
  const base = await resolveCommit(repository, options.from);
  const config = readConfig(repository);
  const { attempts, timeout, checkTimeout, maxTokens } = { ...config, ...parseFlags(limitSettings, options) };
  const spec = parseFlags(issueSpec, {
    task: text,
    agent: resolveAgent(options.agent ?? config.agent ?? "codex", { ...options, model: options.model ?? config.model }),
    workspace: { repository: repository.root, subfolder: repository.subfolder, storeId: repository.storeId, base },
    checks: [...new Set(options.check ?? config.checks)],
    setup: options.setup ?? config.setup,
    protect: [...(config.protect ?? []), ...(options.protect ?? [])],
    trust: options.trust,
    review: options.review,
    sandbox: options.sandbox,
    env: options.env,
    secrets: options.secret,
    limits: { attempts, timeoutMs: timeout, checkTimeoutMs: checkTimeout, maxTokens },
  });
  const variables = captureVariables(spec);
  await sandbox;
  return { spec, variables, repository };
}
