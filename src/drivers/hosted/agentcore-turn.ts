// One turn on AgentCore is a chain of invocations: each ends when the agent calls a tool of Bulldog's.
import type {
  BedrockAgentCore,
  HarnessMessage,
  InvokeHarnessRequest,
  InvokeHarnessStreamOutput,
} from "@aws-sdk/client-bedrock-agentcore";
import { BulldogError } from "../../protocol/errors.ts";
import { whenFree } from "./aws.ts";
import { type HostedRun, limitReached, OWN_TOOL } from "./service.ts";

const MAX_DROPS = 2;
const DROPPED = "The connection broke during your last reply, so some of it may be lost. Go on from this:";
const FAILURES: Record<string, string> = {
  model_context_window_exceeded: "provider_context",
  content_filtered: "provider_refused",
  hook_stopped: "provider_refused",
};
const LIMITS = ["max_iterations_exceeded", "max_output_tokens_exceeded", "timeout_exceeded"];

interface Line {
  client: BedrockAgentCore;
  request: Omit<InvokeHarnessRequest, "messages">;
  run: HostedRun;
  /** The harness's own limit for one invocation, which a request would override. */
  maxIterations: number | undefined;
  halt(): Promise<void>;
}

interface Block {
  id: string;
  /** A call's arguments as JSON, or a result's text. */
  text: string;
  /** Only a call has one. */
  name?: string;
  isError?: boolean;
}

/** What one invocation has said so far. */
class Reply {
  /** Absent while a message is under way. */
  stopReason: string | undefined;
  /** The calls that the harness has not answered itself. */
  readonly calls = new Map<string, Block>();
  readonly #run: HostedRun;
  readonly #blocks = new Map<number | undefined, Block>();
  #messageId = "";

  constructor(run: HostedRun) {
    this.#run = run;
  }

  take(event: InvokeHarnessStreamOutput): void {
    const { messageStart, contentBlockStart, contentBlockDelta, contentBlockStop, messageStop, metadata } = event;
    if (messageStart) {
      if (messageStart.role === "assistant") this.#run.countCall();
      this.#messageId = crypto.randomUUID();
      this.stopReason = undefined;
    } else if (contentBlockStart) {
      const { toolUse, toolResult } = contentBlockStart.start ?? {};
      const id = (toolUse ?? toolResult)?.toolUseId;
      const block = { text: "", name: toolUse?.name, isError: toolResult?.status === "error" };
      if (id) this.#blocks.set(contentBlockStart.contentBlockIndex, { id, ...block });
    } else if (contentBlockDelta) {
      const { text, toolUse, toolResult = [], reasoningContent } = contentBlockDelta.delta ?? {};
      const block = this.#blocks.get(contentBlockDelta.contentBlockIndex);
      if (text) this.#run.activity.text(this.#messageId, text);
      if (reasoningContent?.text) this.#run.activity.thought(reasoningContent.text);
      if (block)
        block.text += toolUse?.input ?? toolResult.map((part) => part.text ?? JSON.stringify(part.json)).join("");
    } else if (contentBlockStop) this.#close(contentBlockStop.contentBlockIndex);
    else if (messageStop) this.stopReason = messageStop.stopReason;
    else if (metadata?.usage) {
      const { inputTokens, outputTokens, cacheReadInputTokens, cacheWriteInputTokens } = metadata.usage;
      const cache = { cacheReadTokens: cacheReadInputTokens, cacheWriteTokens: cacheWriteInputTokens };
      this.#run.sink.usage({ scope: "delta", inputTokens, outputTokens, ...cache, requests: 1 });
    }
  }

  #close(index: number | undefined): void {
    const block = this.#blocks.get(index);
    if (!block) return;
    this.#blocks.delete(index);
    const { id, text, isError } = block;
    const name = block.name ?? this.calls.get(id)?.name;
    if (block.name) this.calls.set(id, block);
    else this.calls.delete(id);
    if (!name || isOurs(this.#run, block)) return;
    const state = block.name ? "running" : isError ? "failed" : "completed";
    this.#run.activity.tool({ ...OWN_TOOL, id, name, status: state, output: block.name ? null : text });
  }
}

const isOurs = ({ tools }: HostedRun, block: Block): boolean => tools.some(({ name }) => name === block.name);

/** Returns nothing if the stream broke off. */
async function invoke(line: Line, messages: HarnessMessage[], abortSignal: AbortSignal): Promise<Reply | undefined> {
  const { client, request, run } = line;
  // With no call left, this throws before the provider is asked for one.
  if (run.callsLeft() <= 0) run.countCall();
  const maxIterations = Math.min(run.callsLeft(), line.maxIterations ?? Infinity);
  run.trace?.("sent", JSON.stringify({ messages }));
  const { stream = [] } = await whenFree(() =>
    client.invokeHarness({ ...request, messages, maxIterations }, { abortSignal }),
  );
  const reply = new Reply(run);
  try {
    for await (const event of stream) {
      abortSignal.throwIfAborted();
      run.trace?.("read", JSON.stringify(event));
      reply.take(event);
      await run.sink.backpressure();
    }
  } catch (error) {
    // What the service reports has a name of its own, even if the SDK does not know it. A broken connection has none.
    if (abortSignal.aborted || (error as Error).name !== "Error") throw error;
    return undefined;
  }
  const isWhole = reply.stopReason === "tool_use" ? [...reply.calls.values()].some((call) => isOurs(run, call)) : true;
  return isWhole && reply.stopReason && reply.stopReason !== "tool_result" ? reply : undefined;
}

function parseInput(json: string): never {
  try {
    return JSON.parse(json) as never;
  } catch {
    // The tool then says what it lacks.
    return {} as never;
  }
}

/** The harness stores neither a call nor its result until it is given both. */
async function answer(run: HostedRun, reply: Reply, signal: AbortSignal): Promise<HarnessMessage[]> {
  const [uses, results]: [HarnessMessage["content"] & {}, HarnessMessage["content"] & {}] = [[], []];
  for (const call of reply.calls.values()) {
    if (!isOurs(run, call)) continue;
    signal.throwIfAborted();
    const toolUse = { toolUseId: call.id, name: call.name ?? "", input: parseInput(call.text) };
    const { text, isError } = await run.callTool(call.id, toolUse.name, toolUse.input);
    uses.push({ toolUse });
    results.push({ toolResult: { toolUseId: call.id, content: [{ text }], status: isError ? "error" : "success" } });
  }
  return [
    { role: "assistant", content: uses },
    { role: "user", content: results },
  ];
}

export async function runTurn(line: Line, text: string, signal: AbortSignal): Promise<void> {
  const say = (text: string): HarnessMessage[] => [{ role: "user", content: [{ text }] }];
  let [messages, inWords, drops] = [say(text), text, 0];
  for (;;) {
    const reply = await invoke(line, messages, signal);
    const reason = reply?.stopReason ?? "";
    if (reason === "end_turn" || reason === "stop_sequence") return;
    if (!reply) {
      if (++drops > MAX_DROPS) throw new BulldogError("provider_error", "AgentCore's stream kept breaking off.");
      line.run.activity.end();
      line.run.activity.note("The stream broke off, so the agent is asked to go on.");
      // A stream cannot be joined again. Results go as words, because the harness may already have stored them.
      await line.halt();
      messages = say(`${DROPPED}\n\n${inWords}`);
    } else if (reason === "tool_use") {
      messages = await answer(line.run, reply, signal);
      [inWords, drops] = [`These calls of yours were carried out: ${JSON.stringify(messages)}`, 0];
    } else if (LIMITS.includes(reason)) throw limitReached(`a limit of the harness or of --hosted calls (${reason})`);
    else throw new BulldogError(FAILURES[reason] ?? "provider_error", `AgentCore stopped the agent: ${reason}.`);
  }
}
