// Folds an issue's events into the rows of a transcript. The rows depend on the events alone.
import type { ReasonCode } from "../protocol/authority.ts";
import type { IssueStatus } from "../protocol/issue.ts";
import type { Receipt } from "../protocol/proof.ts";
import type { Plan, ToolExecution } from "../protocol/prp/activity.ts";
import type { StoredEvent } from "../protocol/prp/event.ts";

const BLOCK_CHARACTERS = 2000;
const MAX_BLOCK_CHARACTERS = 6000;

export interface ChangedFile {
  path: string;
  additions: number | null;
  deletions: number | null;
}

type DecisionNews = { reasonCode: ReasonCode; fromStatus: IssueStatus; toStatus: IssueStatus | null };

export type RowContent =
  | { kind: "run" }
  | { kind: "phase"; phase: string; endedAt?: string }
  | { kind: "text" | "reasoning" | "prompt"; text: string }
  | { kind: "person"; messageIds: string[]; delivery: string }
  | { kind: "tool"; tool: ToolExecution }
  | { kind: "plan"; steps: Plan["steps"] }
  | { kind: "files"; files: ChangedFile[] }
  | { kind: "check" | "setup"; receipt: Partial<Receipt> }
  | { kind: "request"; text: string; status: string }
  | { kind: "claim"; disposition: string; text: string }
  | ({ kind: "decision" } & DecisionNews)
  | { kind: "note" | "failure"; text: string };

export type Row = RowContent & {
  key: string;
  runId: string;
  at: string;
  /** The canonical events behind the row. */
  events: StoredEvent[];
};

/** Where a long message can be cut: at a blank line outside code, or failing that at a space. */
function findCut(text: string): { at: number; fence: string } | undefined {
  const head = text.slice(0, MAX_BLOCK_CHARACTERS);
  let fence = "";
  for (const { 0: mark, index } of head.matchAll(/^(```+|~~~+)|\n(?=\n\S)/gm)) {
    if (mark !== "\n") fence = fence ? (mark.startsWith(fence) ? "" : fence) : mark;
    else if (!fence && index >= BLOCK_CHARACTERS) return { at: index + 2, fence };
  }
  if (text.length <= MAX_BLOCK_CHARACTERS) return undefined;
  const breaks = [head.lastIndexOf("\n") + 1, head.lastIndexOf(" ") + 1];
  return { at: breaks.find((at) => at > BLOCK_CHARACTERS) ?? head.length, fence };
}

/** Makes a long message several rows, so that streaming redraws only the last. */
function splitLast(parts: Row[], key: string): void {
  for (let last = parts.at(-1); last?.kind === "text"; last = parts.at(-1)) {
    const cut = findCut(last.text);
    if (!cut) return;
    const rest = (cut.fence && `${cut.fence}\n`) + last.text.slice(cut.at);
    parts.splice(
      -1,
      1,
      { ...last, text: last.text.slice(0, cut.at) + cut.fence },
      { ...last, key: `${key}#${parts.length}`, text: rest },
    );
  }
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

function itemContent({ eventType, payload }: StoredEvent, before: Row | undefined): RowContent | undefined {
  const kind = payload.kind ?? before?.kind;
  if (kind === "check" || kind === "setup") return { kind, receipt: (payload.receipt ?? payload) as Partial<Receipt> };
  if (eventType === "item.failed") return { kind: "failure", text: textOf(payload.message) };
  if (kind === "reasoning") return { kind, text: textOf(payload.text) };
  // A steer gets its row from the event that says it was delivered, like any other message.
  if (kind === "user_message") return undefined;
  const text = before?.kind === "text" ? before.text : "";
  if (eventType === "item.delta") return { kind: "text", text: text + textOf(payload.text) };
  return { kind: "text", text: text || textOf(payload.text) };
}

/** A report that went through has a row of its own. */
function toolContent(tool: ToolExecution, before: Row | undefined): RowContent | undefined {
  const isReport = /paperclip_(finish|block)$/.test(tool.name ?? "");
  return isReport && !before && tool.status !== "failed" ? undefined : { kind: "tool", tool };
}

function singleContent({ eventType, payload }: StoredEvent): RowContent | undefined {
  switch (eventType) {
    case "runtime.phase.changed":
      return { kind: "phase", phase: textOf(payload.phase) };
    case "turn.started":
      return payload.prompt ? { kind: "prompt", text: textOf(payload.prompt) } : undefined;
    case "interaction.response.delivered":
      return { kind: "person", messageIds: (payload.messageIds ?? []) as string[], delivery: textOf(payload.how) };
    case "turn.interrupted":
      return { kind: "note", text: "The turn was interrupted." };
    case "context.compacted":
      return { kind: "note", text: "The agent compacted its context." };
    case "run.result.proposed":
      return { kind: "claim", disposition: textOf(payload.reportedWorkDisposition), text: textOf(payload.summary) };
    case "harness.diagnostic":
    case "runner.diagnostic":
    case "provider.notice.recorded":
      return { kind: "note", text: textOf(payload.message ?? payload.summary) };
    case "run.terminal":
      return payload.failure ? { kind: "failure", text: textOf(Object(payload.failure).message) } : undefined;
    case "issue.status.decision.applied":
      return { ...(payload as DecisionNews), kind: "decision" };
    default:
      return undefined;
  }
}

export class RowFolder {
  /** The rows of each item, in the order in which the items began. */
  readonly #items = new Map<string, Row[]>();
  readonly #grown = new Set<string>();
  #runId: string | undefined;
  #openPhase: string | undefined;

  /** Returns every row so far. A row that did not change is the same object as before. */
  add(events: StoredEvent[]): Row[] {
    for (const event of events) this.#fold(event);
    for (const key of this.#grown) splitLast(this.#items.get(key) ?? [], key);
    this.#grown.clear();
    const rows: Row[] = [];
    for (const parts of this.#items.values()) for (const row of parts) rows.push(row);
    return rows;
  }

  #fold(event: StoredEvent): void {
    const { eventType, payload, itemId } = event;
    if (event.runId !== this.#runId) {
      this.#endPhase(event);
      this.#runId = event.runId;
      this.#put("run", event, () => ({ kind: "run" }));
    }
    if (eventType === "runtime.phase.changed" || eventType === "run.terminal") this.#endPhase(event);
    if (eventType.startsWith("item.")) this.#put(`item:${itemId}`, event, (before) => itemContent(event, before));
    else if (eventType.startsWith("tool.execution."))
      this.#put(`tool:${payload.executionId}`, event, (before) => toolContent(payload as ToolExecution, before));
    else if (eventType === "plan.updated")
      this.#put("plan", event, () => ({ kind: "plan", steps: (payload as Plan).steps }));
    else if (eventType === "workspace.change.updated" || eventType === "workspace.diff.recorded")
      this.#put(`files:${payload.changeSetId}`, event, () => ({
        kind: "files",
        files: payload.files as ChangedFile[],
      }));
    else if (eventType.startsWith("runtime_request.")) this.#foldRequest(event);
    else this.#put(`event:${event.seq}`, event, () => singleContent(event));
  }

  #foldRequest(event: StoredEvent): void {
    const { requestId, prompt } = { ...event.payload, ...Object(event.payload.request) };
    const status = event.eventType.slice("runtime_request.".length).replace("created", "pending");
    this.#put(`request:${requestId}`, event, (before) => ({
      kind: "request",
      text: before?.kind === "request" ? before.text : textOf(prompt),
      status,
    }));
  }

  #endPhase({ emittedAt }: StoredEvent): void {
    const parts = this.#items.get(this.#openPhase ?? "");
    if (parts?.[0]?.kind === "phase") parts[0] = { ...parts[0], endedAt: emittedAt };
    this.#openPhase = undefined;
  }

  #put(name: string, event: StoredEvent, update: (before: Row | undefined) => RowContent | undefined): void {
    const key = `${event.runId}/${name}`;
    const parts = this.#items.get(key) ?? [];
    const before = parts.at(-1);
    const content = update(before);
    if (!content) return;
    const events = before?.events ?? [];
    events.push(event);
    const place = { key: before?.key ?? key, runId: event.runId, at: before?.at ?? event.emittedAt, events };
    parts[Math.max(0, parts.length - 1)] = Object.assign(content, place);
    if (!before) this.#items.set(key, parts);
    if (content.kind === "text") this.#grown.add(key);
    if (content.kind === "phase") this.#openPhase = key;
  }
}
