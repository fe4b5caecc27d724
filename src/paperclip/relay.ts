// One Paperclip issue and the Bulldog issue that does its work. Each step may be repeated.
import { join } from "node:path";
import { readState, writePrivate } from "../host/home.ts";
import { isTerminal } from "../protocol/authority.ts";
import { BulldogError } from "../protocol/errors.ts";
import { clip } from "../protocol/text.ts";
import { cursorAfter, type IssueView, type Usage } from "../protocol/views.ts";
import { callPaperclip } from "./api.ts";
import { Bulldog } from "./bulldog.ts";
import type { Execution, GivenAnswer, Message, PaperclipIssue } from "./contract.ts";
import { type Request, requestsOf, toAnswers, toInteraction } from "./questions.ts";

const MODES: Record<string, string[]> = { planning: ["--mode=plan"], ask: ["--mode=ask"] };
/** One argument may have 128 KiB. */
const MAX_COMMENT_CHARACTERS = 40_000;

/** Kept in Bulldog's home, since Paperclip saves a session only some time after its run has ended. */
interface Memory {
  key?: string;
  /** The comments that Bulldog has. */
  heard: string[];
  /** Paperclip's latest interaction for each request. */
  asked: Record<string, string>;
  /** How far the log has been shown. */
  cursor: string;
  billed: Usage;
  /** Paperclip cancelled the work, so its next run takes it up again. */
  isStopped?: boolean;
}

export class Relay {
  readonly #execution: Execution;
  readonly #issue: PaperclipIssue;
  readonly #bulldog: Bulldog;
  readonly #name: string;
  /** Only what people wrote directs the agent, and a reviewer who has sent the work back. */
  readonly #comments: Message[];
  readonly #memory: Memory;

  constructor(execution: Execution, issue: PaperclipIssue, reviewerId?: string | null) {
    this.#execution = execution;
    this.#issue = issue;
    this.#bulldog = new Bulldog(execution);
    // An issue keeps its mode, so the work that follows a plan is another issue.
    this.#name = encodeURIComponent(`${execution.agent.id}.${issue.id}.${issue.workMode ?? "standard"}`);
    const directs = ({ authorType, authorId, createdByRunId }: Message): boolean =>
      authorType === "user" ? !createdByRunId : Boolean(reviewerId) && authorId === reviewerId;
    this.#comments = (execution.executionContinuation?.messages ?? []).filter((each) => directs(each) && !each.deleted);
    const billed = { inputTokens: 0, outputTokens: 0, costUsd: null };
    this.#memory = readState(this.#file) ?? {
      heard: this.#comments.map(({ id }) => id),
      asked: {},
      cursor: "1:0",
      billed,
    };
  }

  get #file(): string {
    return join(this.#bulldog.home.root, "paperclip", `${this.#name}.json`);
  }

  get #key(): string {
    return this.#memory.key ?? "";
  }

  #save(change: Partial<Memory> = {}): void {
    writePrivate(this.#file, JSON.stringify(Object.assign(this.#memory, change)));
  }

  async view(): Promise<IssueView> {
    return (await this.#bulldog.client()).getIssue(this.#key);
  }

  /** Makes the issue, or finds the one that an earlier call made. */
  async attach(): Promise<void> {
    if (this.#key) return;
    const { title, description, workMode } = this.#issue;
    const first = this.#comments.filter(({ id }) => this.#memory.heard.includes(id)).map(({ body }) => body);
    const cwd = this.#bulldog.settings.cwd || this.#execution.context.paperclipWorkspace?.cwd;
    if (!cwd) throw new BulldogError("bad_config", "There is no repository. Set cwd in the agent's configuration.");
    const fixed = ["--detach", "--task-file=-", `--cwd=${cwd}`, `--idempotency-key=paperclip:${this.#name}`];
    const args = ["run", ...this.#bulldog.flags, ...fixed, ...(MODES[workMode ?? ""] ?? []), "--json"];
    this.#save();
    const made = await this.#bulldog.cli(args, { input: [title, description, ...first].filter(Boolean).join("\n\n") });
    this.#save({ key: JSON.parse(made).key });
  }

  #outcomeOf({ id }: Request): { status: string; result: { answers?: GivenAnswer[] } | null } | undefined {
    return this.#execution.executionContinuation?.interactionOutcomes.find(
      (each) => each.id === this.#memory.asked[id],
    );
  }

  async #answer(request: Request, given: GivenAnswer[]): Promise<unknown> {
    const [client, answers] = [await this.#bulldog.client(), toAnswers(request, given)];
    if (request.kind !== "review") return client.answer(this.#key, { requestId: request.id, answers });
    const { selectedOptionIds = [], customText } = answers.verdict ?? {};
    return client.act(this.#key, selectedOptionIds.includes("yes") ? "approve" : "reject", { message: customText });
  }

  /** Passes on answers and comments. Only they, or the run after a cancel, start stopped work again. */
  async forward(): Promise<void> {
    for (const request of requestsOf(await this.view())) {
      const { status, result } = this.#outcomeOf(request) ?? {};
      if (status !== "answered") continue;
      // A request whose answer is refused stays open, and is put again.
      await this.#answer(request, result?.answers ?? []).catch((error: Error) =>
        this.#execution.onLog("stderr", `${error.message}\n`),
      );
    }
    for (const { id, body } of this.#comments.filter((each) => !this.#memory.heard.includes(each.id))) {
      const { status, summary } = await this.view();
      // A one-shot command takes no messages.
      const command = isTerminal(status) || summary.resolvedMode === "legacy" ? ["retry", "--detach"] : ["say"];
      if (body.trim()) await this.#bulldog.cli([...command, "--", this.#key, clip(body, MAX_COMMENT_CHARACTERS)]);
      this.#save({ heard: [...this.#memory.heard, id] });
    }
    if (this.#memory.isStopped && (await this.view()).status === "cancelled")
      await this.#bulldog.cli(["retry", "--detach", this.#key]);
    this.#save({ isStopped: false });
  }

  /** Streams the log until the issue ends or needs a person. */
  async follow(): Promise<void> {
    const onLog: Execution["onLog"] = (stream, chunk) => this.#execution.onLog(stream, chunk);
    await this.#bulldog.cli(["logs", this.#key, "--follow", "--after", this.#memory.cursor], { onLog });
    this.#save({ cursor: cursorAfter(await this.view()) });
  }

  async cancel(): Promise<void> {
    this.#save({ isStopped: true });
    await (await this.#bulldog.client()).act(this.#key, "cancel").catch((error: BulldogError) => {
      if (error.code !== "wrong_state") throw error;
    });
  }

  /** What the issue has used since this was last asked. */
  bill({ summary: { usage } }: IssueView): object {
    const { inputTokens, outputTokens, costUsd } = this.#memory.billed;
    // The cost is unknown while a run has used tokens that its harness has yet to price.
    this.#save({ billed: { ...usage, costUsd: usage.costUsd ?? costUsd } });
    return {
      usageBasis: "per_run",
      usage: { inputTokens: usage.inputTokens - inputTokens, outputTokens: usage.outputTokens - outputTokens },
      costUsd: usage.costUsd === null ? null : usage.costUsd - (costUsd ?? 0),
    };
  }

  /** Writes back the verdict, the open questions and the status. */
  async report(issue: IssueView): Promise<void> {
    const requests = requestsOf(issue);
    const send = (callPaperclip<{ id: string }>).bind(null, this.#execution);
    await send("POST", "/comments", { body: await this.#bulldog.cli(["show", issue.key, "--markdown"]) });
    for (const request of requests) {
      const earlier = this.#memory.asked[request.id];
      if (earlier && !this.#outcomeOf(request)) continue;
      const idempotencyKey = `bulldog:${request.id}:${earlier ?? ""}`;
      const { id } = await send("POST", "/interactions", { ...toInteraction(request), idempotencyKey });
      this.#save({ asked: { ...this.#memory.asked, [request.id]: id } });
    }
    const status = issue.status === "done" ? "done" : requests.length > 0 ? "in_review" : "blocked";
    const action = "A person reads Bulldog's verdict, and comments to start the work again.";
    const unblockDescriptor =
      status === "blocked" ? { owner: { agentId: this.#execution.agent.id }, action } : undefined;
    await send("PATCH", "", { status, unblockDescriptor });
  }
}
