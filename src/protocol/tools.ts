// The catalog of tools that the server carries out for an agent. The runner lists them, and the server enforces them.
import * as z from "zod";
import type { Claim } from "./claims.ts";
import { issueStatus } from "./issue.ts";
import type { WorkMode } from "./modes.ts";
import { name, positive, upTo } from "./prp/fields.ts";
import type { RunResult } from "./prp/result.ts";

export const MAX_DELIVERABLE_BYTES = 10 * 1024 * 1024;

export interface ToolDefinition {
  description: string;
  input: z.ZodObject;
  /** Every mode, unless given. */
  modes?: readonly WorkMode[];
  claim?: Claim;
  /**
   * For a tool that adds something: how far an idempotency key holds. Without a key the input stands for one,
   * so that a model which repeats itself adds nothing twice.
   */
  keyScope?: "run" | "issue";
}

const STANDARD = ["standard"] as const;
const WRITING = ["standard", "plan"] as const;

const id = name(160);
const key = name(80).regex(/^[\w.-]+$/, "Use letters, digits, dots and dashes");
const limit = positive.max(200).default(50);
const idempotencyKey = name(240).optional();
const taskIds = z.array(id).max(50);
const choices = z.array(z.object({ id, label: name(1000) })).max(64);

export const TOOLS = {
  get_task_context: {
    description: "Your task, its checks, related tasks and questions.",
    input: z.object({}),
  },
  get_task_history: { description: "Recent comments and messages.", input: z.object({ limit }) },
  report_progress: {
    description: "Post a comment. It wakes nobody.",
    input: z.object({ body: name(20_000), idempotencyKey }),
    keyScope: "run",
  },
  list_documents: { description: "List the task's documents.", input: z.object({}) },
  read_document: {
    description: "Read a document.",
    input: z.object({ key, revisionId: id.optional() }),
  },
  list_document_revisions: { description: "A document's history.", input: z.object({ key, limit }) },
  write_document: {
    description: "Save a document outside the checkout. To change one, give the revision you read.",
    input: z.object({
      key,
      title: name(300),
      body: upTo(2_000_000),
      baseRevisionId: id.nullish(),
      changeSummary: upTo(1000).optional(),
      idempotencyKey,
    }),
    modes: WRITING,
    keyScope: "run",
  },
  register_deliverable: {
    description: "Attach a file for the user. contentRef is its path.",
    input: z.object({
      contentRef: name(4000),
      title: name(300),
      kind: name(80).default("file"),
      contentType: name(200).optional(),
      idempotencyKey,
    }),
    modes: WRITING,
    keyScope: "run",
  },
  request_human_input: {
    description: "Ask a person, then end your turn. checkbox, suggest_tasks and item_verdicts need payload.items.",
    input: z.object({
      interactionKind: z.enum(["questions", "confirmation", "checkbox", "suggest_tasks", "item_verdicts"]),
      title: name(300),
      prompt: name(4000),
      continuationPolicy: z.enum(["none", "wake_assignee", "wake_assignee_on_accept"]).default("wake_assignee"),
      payload: z
        .object({
          questions: z
            .array(
              z.object({
                id,
                prompt: name(4000),
                selectionMode: z.enum(["single", "multi"]).optional(),
                options: choices.optional(),
              }),
            )
            .max(64)
            .optional(),
          items: choices.optional(),
        })
        .optional(),
      targetRevisionId: id.optional(),
      idempotencyKey,
    }),
    keyScope: "run",
  },
  search_tasks: {
    description: "Find tasks by title.",
    input: z.object({ query: upTo(200).optional(), statuses: z.array(issueStatus).optional(), limit }),
    claim: "discovery:tasks:read",
  },
  list_agents: { description: "Agents that can take a task.", input: z.object({}), claim: "discovery:agents:read" },
  get_agent: { description: "One agent.", input: z.object({ actorId: id }), claim: "discovery:agents:read" },
  create_task: {
    description:
      "Delegate. A todo task starts from your files once your turn ends; you resume with its work merged in. It has your checks unless you give others.",
    input: z.object({
      title: name(300),
      description: upTo(100_000).optional(),
      status: z.enum(["todo", "backlog"]).default("todo"),
      checks: z.array(z.string().trim().min(1).max(10_000)).min(1).max(50).optional(),
      assigneeActorId: id.optional(),
      blockedByTaskIds: taskIds.optional(),
      idempotencyKey,
    }),
    modes: STANDARD,
    claim: "delegation:tasks:create",
    keyScope: "issue",
  },
  set_dependencies: {
    description: "Replace the tasks that yours waits for.",
    input: z.object({ blockedByTaskIds: taskIds, idempotencyKey }),
    modes: STANDARD,
    claim: "dependencies:write",
  },
  request_approval: {
    description: "Ask a person to approve an action, then end your turn.",
    input: z.object({ approvalType: name(200), payload: z.looseObject({}), idempotencyKey }),
    modes: STANDARD,
    claim: "governance:approvals:request",
    keyScope: "run",
  },
  list_approvals: {
    description: "List approvals.",
    input: z.object({ limit }),
    claim: "governance:approvals:read",
  },
  get_approval: {
    description: "One approval, with its task and comments.",
    input: z.object({ approvalId: id }),
    claim: "governance:approvals:read",
  },
  comment_on_approval: {
    description: "Comment on an approval.",
    input: z.object({ approvalId: id, body: name(20_000), idempotencyKey }),
    claim: "governance:approvals:comment",
    keyScope: "run",
  },
  schedule_wake: {
    description: "Resume later, after you end your turn.",
    input: z.object({ reason: name(2000), delaySeconds: positive.max(7 * 86_400), idempotencyKey }),
    modes: STANDARD,
    claim: "control_plane:wakes",
  },
  inspect_operation_result: {
    description: "Read another page of a long result.",
    input: z.object({ operationResultId: id, page: positive.default(1) }),
  },
} as const satisfies Record<string, ToolDefinition>;

export type ToolName = keyof typeof TOOLS;
export type ToolInput<Name extends ToolName> = z.infer<(typeof TOOLS)[Name]["input"]>;

/** What a run may use. */
export interface Grant {
  mode: WorkMode;
  withhold: readonly Claim[];
}

/** Why a run may not use a tool, if it may not. */
export function denial({ modes, claim }: ToolDefinition, { mode, withhold }: Grant): string | undefined {
  if (modes && !modes.includes(mode)) return `This tool is not available in ${mode} mode.`;
  return claim && withhold.includes(claim) ? `This run does not hold the claim ${claim}.` : undefined;
}

export function grantedTools(grant: Grant): ToolName[] {
  return (Object.keys(TOOLS) as ToolName[]).filter((tool) => !denial(TOOLS[tool], grant));
}

/** A call that comes again with the same `callId` gets its first result. */
export const toolCall = z.strictObject({
  callId: id,
  name: id,
  input: z.looseObject({}),
  /** The file that the input names, which only the runner can read. */
  file: z.strictObject({ name: name(4000), base64: z.string() }).optional(),
});
export type ToolCall = z.infer<typeof toolCall>;

export interface ToolResult {
  /** For the model. */
  text: string;
  isError: boolean;
  /** What the run now waits for. Unless the agent reports otherwise, the run yields to this. */
  continuation?: Pick<NonNullable<RunResult["continuation"]>, "kind" | "summary"> & {
    notBefore?: string;
    isOver?: boolean;
  };
}
