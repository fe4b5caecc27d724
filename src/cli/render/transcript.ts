import prettyMs from "pretty-ms";
import { hasFailed, type Receipt } from "../../protocol/proof.ts";
import type { Plan, ToolExecution } from "../../protocol/prp/activity.ts";
import type { StoredEvent } from "../../protocol/prp/event.ts";
import { SessionReducer } from "../../protocol/reducer.ts";
import { headline } from "../../protocol/text.ts";
import { PHASES, spaced } from "../../protocol/wording.ts";
import { type Colors, inert } from "../output.ts";
import { describeReceipt, excerpt, outcomeOf } from "./receipts.ts";

const SEQUELS: Record<string, string> = {
  completion_evidence_incomplete: "Not done yet. Sending it back to the agent.",
  run_failed_partial_evidence_preserved: "The run failed. Starting it again.",
  live_continuation_registered: "The agent goes on in another run.",
  dependency_resolved: "The issues that it waited for have ended. Starting its next run.",
  attention_resolved_from_context: "The agent's request is settled. Starting its next run.",
  attention_routed_to_agent: "Asking another agent.",
  turn_waiting_other_track_live: "The blocker leaves other work to do.",
  authorized_resume: "Starting again, as you asked.",
};

/** Turns an issue's events into lines for a person, as they come. Phases show the time since the first event. */
export class Transcript {
  readonly #colors: Colors;
  readonly #announced = new Set<string>();
  #run: { id: string; reducer: SessionReducer } | undefined;
  #began: number | undefined;
  #isMidLine = false;

  constructor(colors: Colors) {
    this.#colors = colors;
  }

  render(events: StoredEvent[]): string {
    return events.map((event) => this.#render(event)).join("");
  }

  /** Ends a line of the agent's text, so that something else can be printed. */
  endLine(): string {
    const text = this.#isMidLine ? "\n" : "";
    this.#isMidLine = false;
    return text;
  }

  #render(event: StoredEvent): string {
    if (this.#run?.id !== event.runId) this.#run = { id: event.runId, reducer: new SessionReducer() };
    this.#began ??= Date.parse(event.emittedAt);
    if (!this.#run.reducer.apply(event)) return "";
    if (event.eventType === "item.delta") return this.#stream(inert(String(event.payload.text)));
    const lines = this.#lines(event, this.#run.reducer.snapshot.runPhase);
    return lines.length > 0 || event.payload.kind === "assistant_message"
      ? this.endLine() + lines.map((line) => `${line}\n`).join("")
      : "";
  }

  /** The agent's text is always indented, so that it cannot pass for a line of Bulldog's. */
  #stream(text: string): string {
    if (text === "") return "";
    const shown = (this.#isMidLine ? "" : "  ") + text.replace(/\n(?!$)/g, "\n  ");
    this.#isMidLine = !text.endsWith("\n");
    return shown;
  }

  #heading(text: string, { emittedAt }: StoredEvent): string {
    const elapsed = prettyMs(Math.max(0, Date.parse(emittedAt) - (this.#began ?? 0)), {
      colonNotation: true,
      keepDecimalsOnWholeSeconds: true,
    });
    return `${this.#colors.dim(`[${elapsed}]`)} ${this.#colors.bold(text)}`;
  }

  #lines(event: StoredEvent, phase: string): string[] {
    const { eventType, payload } = event;
    const { dim, red, yellow } = this.#colors;
    const line = (value: unknown): string => inert(headline(String(value), 300));
    switch (eventType) {
      case "runtime.phase.changed":
        return [this.#heading(PHASES[phase] ?? line(phase), event)];
      case "issue.status.decision.applied": {
        const sequel = SEQUELS[String(payload.reasonCode)];
        return sequel ? [this.#heading(yellow(sequel), event)] : [];
      }
      case "tool.execution.started":
      case "tool.execution.completed":
        return this.#tool(payload as ToolExecution);
      case "plan.updated":
        return (payload as Plan).steps.map(({ body, status }) =>
          dim(`  [${status === "completed" ? "x" : " "}] ${line(body)}`),
        );
      case "item.completed":
        return this.#item(payload);
      case "run.result.proposed":
        return [`  The agent reported ${spaced(line(payload.reportedWorkDisposition))}: "${line(payload.summary)}"`];
      case "harness.diagnostic":
      case "runner.diagnostic":
        return [dim(`  ${line(payload.message)}`)];
      case "run.terminal":
        return payload.failure ? [red(`  ${line((payload.failure as { message: string }).message)}`)] : [];
      default:
        return [];
    }
  }

  #item(payload: StoredEvent["payload"]): string[] {
    const colors = this.#colors;
    if (payload.kind === "reasoning") return [colors.dim(`  ${inert(headline(String(payload.text), 200))}`)];
    if (payload.kind !== "check" && payload.kind !== "setup") return [];
    const receipt = (payload.receipt ?? payload) as Receipt;
    const outcome = payload.kind === "check" ? describeReceipt(receipt, colors) : outcomeOf(receipt, colors);
    const isTelling = hasFailed(receipt) && receipt.round !== "base" && receipt.round !== "tests_only";
    return [
      `  ${payload.kind} ${inert(headline(receipt.command))}: ${outcome}`,
      ...(isTelling ? excerpt(receipt.output, 12, colors) : []),
    ];
  }

  #tool({ executionId, name, operation, target, status, exitCode, output }: ToolExecution): string[] {
    const colors = this.#colors;
    const isNew = !this.#announced.delete(executionId);
    if (status === "running") this.#announced.add(executionId);
    const words = operation === "execute" ? `$ ${name}` : [name, target].filter(Boolean).join(" ");
    // The first line of a script would pass for all of it.
    const title = inert(headline(words.trim().replace(/\r?\n/g, " ↵ "), 160));
    const lines = isNew && !name?.includes("paperclip_") ? [colors.cyan(`  ${title}`)] : [];
    if (operation === "execute" || status === "failed") lines.push(...excerpt(output ?? "", 4, colors));
    if (status === "failed") lines.push(colors.red(`    ${exitCode ? `exit ${exitCode}` : "failed"}`));
    return lines;
  }
}
