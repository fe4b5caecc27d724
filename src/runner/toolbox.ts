import { canonicalJson } from "../protocol/canonical.ts";
import { deferred } from "../protocol/deferred.ts";
import type { ControlPlanePort } from "../protocol/port.ts";
import type { RunResult } from "../protocol/prp/result.ts";
import type { SessionInput } from "../protocol/run-input.ts";
import { clip } from "../protocol/text.ts";
import { grantedTools, type ToolCall, type ToolResult } from "../protocol/tools.ts";
import type { EventWriter } from "./event-writer.ts";
import { type Continuation, reportTools, yieldTo } from "./report-tools.ts";
import { type Folders, serverTools } from "./server-tools.ts";
import type { Tool } from "./tool-bridge.ts";

/** One run's tools, and what the agent has said through them about how the run ends. */
export class Toolbox {
  readonly tools: Tool[];
  result: RunResult | null = null;
  readonly #contract: SessionInput["contract"];
  readonly #events: EventWriter;
  readonly #reported = deferred();
  /** What the agent has arranged to wait for. */
  readonly #waits = new Map<Continuation["kind"], Continuation>();

  constructor({ contract, grant }: SessionInput, events: EventWriter, port: ControlPlanePort, folders?: Folders) {
    this.#contract = contract;
    this.#events = events;
    const callTool = port.callTool?.bind(port);
    const send = async (call: ToolCall): Promise<ToolResult> => {
      if (!callTool || this.result) throw new Error("You have already reported. End your turn now.");
      await events.flush();
      const result = await callTool(call);
      const { continuation } = result;
      if (continuation?.isOver) this.#waits.delete(continuation.kind);
      else if (continuation) this.#waits.set(continuation.kind, continuation);
      return result;
    };
    const names = grant && callTool ? grantedTools(grant) : [];
    this.tools = [
      ...reportTools(
        contract,
        (result) => this.#accept(result),
        () => this.#awaited,
      ),
      ...serverTools({ names, redactor: events.redactor, folders, send }),
    ];
  }

  get reported(): Promise<void> {
    return this.#reported.promise;
  }

  /** A time comes first: the server knows of the other waits by itself. */
  get #awaited(): Continuation | undefined {
    return this.#waits.get("monitor") ?? [...this.#waits.values()][0];
  }

  /** If another question is still open, the server holds the issue for it. */
  answered(): void {
    this.#waits.delete("response_wake");
  }

  /** A turn that ends while the agent waits for something needs no report: the run yields to that. */
  yieldIfWaiting(): void {
    if (this.#awaited && !this.result) this.#propose(yieldTo(this.#awaited, this.#contract));
  }

  #accept(report: RunResult): string {
    const result = this.#events.redactor.value(report);
    result.summary = clip(result.summary, 12_000);
    if (this.#events.turnId === undefined) throw new Error("No turn is open, so there is nothing to report on.");
    if (!this.result) this.#propose(result);
    else if (canonicalJson(result) !== canonicalJson(this.result))
      throw new Error("You have already reported. End your turn now.");
    return "Your report is recorded. End your turn now; Bulldog saves your work and takes it from here.";
  }

  #propose(result: RunResult): void {
    this.result = result;
    this.#events.emit({ eventType: "run.result.proposed", payload: result });
    this.#reported.resolve();
  }
}
