import * as z from "zod";
import type { Activity, ToolCall } from "../activity.ts";
import type { Action } from "../permissions.ts";
import type { AcpProfile } from "./profiles.ts";

export const maybe = <T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> =>
  schema.optional().catch(undefined);
const text = maybe(z.string());
const code = maybe(z.int());
export const block = z.object({ type: z.string(), text });

/** ACP has no field for an exit code, so each harness has found a place of its own. */
export const toolFields = z.object({
  toolCallId: z.string(),
  name: text,
  title: text,
  kind: text,
  status: text,
  content: maybe(z.array(z.object({ content: maybe(block), path: text }))),
  locations: maybe(z.array(z.object({ path: z.string() }))),
  rawInput: maybe(z.object({ command: text, agent_type: text })),
  rawOutput: maybe(
    z.object({ exitCode: code, exit_code: code, contents: maybe(z.array(z.object({ exitCode: code }))) }),
  ),
  _meta: maybe(
    z.object({
      terminal_output: maybe(z.object({ data: z.string() })),
      terminal_exit: maybe(z.object({ exit_code: code })),
    }),
  ),
});
export type ToolFields = z.infer<typeof toolFields>;

const OPERATIONS = new Map<unknown, ToolCall["operation"]>([
  ["read", "read"],
  ["search", "search"],
  ["execute", "execute"],
  ["edit", "edit"],
  ["delete", "edit"],
  ["move", "edit"],
]);

/** The ways in which harnesses put a server's name before that of its tool. */
const OWN_TOOL = /^(?:mcp__?)?paperclip(?:__|[_-])([\w-]+)$/;

/** An update carries only the fields that changed. */
function merge(before: ToolCall | undefined, change: ToolFields): ToolCall {
  const { rawInput, rawOutput, content, _meta: meta } = change;
  const operation = OPERATIONS.get(change.kind) ?? before?.operation ?? "unknown";
  const isCommand = operation === "execute";
  const texts = content?.flatMap((each) => each.content?.text ?? []) ?? [];
  const exitCode = rawOutput?.exitCode ?? rawOutput?.exit_code ?? rawOutput?.contents?.[0]?.exitCode;
  return {
    id: change.toolCallId,
    name: (isCommand && rawInput?.command) || (change.title ?? before?.name ?? "tool"),
    operation,
    transport: isCommand ? "process" : "builtin",
    status: change.status === "completed" || change.status === "failed" ? change.status : "running",
    path: change.locations?.[0]?.path ?? content?.[0]?.path ?? before?.path,
    output: meta?.terminal_output?.data ?? (texts.length > 0 ? texts.join("\n") : before?.output),
    exitCode: exitCode ?? meta?.terminal_exit?.exit_code ?? before?.exitCode,
  };
}

/** Follows an agent's tool calls from their announcement to their end. */
export class ToolCalls {
  readonly #running = new Map<string, ToolCall>();
  /** The calls that would leave plan mode, each with whether its plan has been shown. */
  readonly #plans = new Map<string, boolean>();
  readonly #subagents = new Set<string>();
  readonly #activity: Activity;
  readonly #profile: AcpProfile;

  constructor(activity: Activity, profile: AcpProfile) {
    this.#activity = activity;
    this.#profile = profile;
  }

  /** All that is known of a call, with this change. */
  current(change: ToolFields): ToolCall {
    return merge(this.#running.get(change.toolCallId), change);
  }

  /** A call to leave plan mode holds the plan itself, which may come before, with or after its permission request. */
  showPlan(change: ToolFields): void {
    const { id, status, output } = this.current(change);
    if (this.#plans.get(id) || (change.kind !== "switch_mode" && !this.#plans.has(id))) return;
    const plan = status === "running" && output;
    this.#plans.set(id, Boolean(plan));
    if (plan) this.#activity.text(id, plan);
  }

  update(change: ToolFields): void {
    this.showPlan(change);
    const id = change.toolCallId;
    const call = this.current(change);
    if (call.status === "running") this.#running.set(id, call);
    else this.#running.delete(id);
    if (this.#profile.subagentTools?.includes(this.#nameOf(change))) this.#subagents.add(id);
    const status = call.status === "running" || call.status === "completed" ? call.status : "failed";
    if (this.#subagents.has(id)) this.#activity.subagent({ id, status, role: call.name, summary: call.output });
    else this.#activity.tool(call);
  }

  /** What a permission request asks for. A command is shown as it will run, not as the model describes it. */
  action(asked: ToolFields): Action {
    const { name, operation, path } = this.current(asked);
    const title = path && !name.includes(path) ? `${name} (${path})` : name;
    if (operation === "edit" || asked.kind === "switch_mode") return { kind: "edit", title };
    if (operation === "read" || operation === "search") return { kind: "read", title };
    return {
      kind: "other",
      title,
      tool: operation === "unknown" ? OWN_TOOL.exec(this.#nameOf(asked))?.[1] : undefined,
    };
  }

  #nameOf(call: ToolFields): string {
    return this.#profile.toolName?.(call, this.#running.get(call.toolCallId)?.name) ?? call.name ?? call.title ?? "";
  }
}
