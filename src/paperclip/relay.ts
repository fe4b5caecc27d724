// One Paperclip issue and the Bulldog issue that does its work. Each step may be repeated.
import { join } from "node:path";
import { readState, writePrivate } from "../host/home.ts";
import { isTerminal } from "../protocol/authority.ts";
import { BulldogError } from "../protocol/errors.ts";
import { clip } from "../protocol/text.ts";
import { cursorAfter, type IssueView, type Usage } from "../protocol/views.ts";
import { Bulldog } from "./bulldog.ts";
import type { Execution, GivenAnswer, Message, PaperclipIssue } from "./contract.ts";
import { type Request, requestsOf, toAnswers, toInteraction } from "./questions.ts";

const MODES: Record<string, string[]> = { planning: ["--mode=plan"], ask: ["--mode=ask"] };
/** One argument may have 128 KiB. */
const MAX_COMMENT_CHARACTERS = 40_000;
const API_TIMEOUT_MS = 30_000;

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
  readonly #memory: Memory;

  constructor(execution: Execution, issue: PaperclipIssue) {
    this.#execution = execution;
    this.#issue = issue;
    this.#bulldog = new Bulldog(execution);
    this.#name = encodeURIComponent(`${execution.agent.id}.${issue.id}`);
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

  /** Only what people wrote directs the agent. */
  get #comments(): Message[] {
    const messages = this.#execution.executionContinuation?.messages ?? [];
    return messages.filter((each) => each.authorType === "user" && !each.createdByRunId && !each.deleted);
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
      const command = isTerminal((await this.view()).status) ? ["retry", "--detach"] : ["say"];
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
    this.#save({ billed: usage });
    return {
      usageBasis: "per_run",
      usage: { inputTokens: usage.inputTokens - inputTokens, outputTokens: usage.outputTokens - outputTokens },
      costUsd: usage.costUsd === null ? null : usage.costUsd - (costUsd ?? 0),
    };
  }

  async #send(method: string, path: string, body: object): Promise<{ id: string }> {
    const response = await fetch(`${process.env.PAPERCLIP_API_URL}/api/issues/${this.#issue.id}${path}`, {
      method,
      headers: { authorization: `Bearer ${this.#execution.authToken}`, "content-type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(API_TIMEOUT_MS),
    });
    if (response.ok) return response.json() as Promise<{ id: string }>;
    throw new BulldogError(
      "paperclip_refused",
      `Paperclip answered ${response.status}: ${clip(await response.text(), 500)}`,
    );
  }

  /** Writes back the verdict, the open questions and the status. */
  async report(issue: IssueView): Promise<void> {
    const requests = requestsOf(issue);
    await this.#send("POST", "/comments", { body: await this.#bulldog.cli(["show", issue.key, "--markdown"]) });
    for (const request of requests) {
      const earlier = this.#memory.asked[request.id];
      if (earlier && !this.#outcomeOf(request)) continue;
      const idempotencyKey = `bulldog:${request.id}:${earlier ?? ""}`;
      const { id } = await this.#send("POST", "/interactions", { ...toInteraction(request), idempotencyKey });
      this.#save({ asked: { ...this.#memory.asked, [request.id]: id } });
    }
    const status = issue.status === "done" ? "done" : requests.length > 0 ? "in_review" : "blocked";
    const action = "A person reads Bulldog's verdict, and comments to start the work again.";
    const unblockDescriptor =
      status === "blocked" ? { owner: { agentId: this.#execution.agent.id }, action } : undefined;
    await this.#send("PATCH", "", { status, unblockDescriptor });
  }
}
