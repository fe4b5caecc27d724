// How one answer is streamed in each provider's API.

/** What every reply says that it used. Of the input, 40 tokens are cached. */
export const REPLY_USAGE = { input: 100, cached: 40, output: 20 } as const;
const { cached, output } = REPLY_USAGE;

export interface Answer {
  id: string;
  model: string;
  thought?: string;
  text?: string;
  /** In place of the usual count, to make a harness think that its context is full. */
  inputTokens?: number;
  /** An `input` that is text calls one of the Responses API's custom tools. */
  call?: { name: string; namespace?: string; input: Record<string, unknown> | string };
}

/** The data of each server-sent event. One that has a `type` is also named by it. */
type Frames = Generator<Record<string, unknown> | string>;

const words = (text = ""): string[] => text.split(/(?<= )/).filter(Boolean);

function* responses({ id, model, thought, text, call, inputTokens: input = REPLY_USAGE.input }: Answer): Frames {
  const response = { id: `resp_${id}`, model, created_at: 1 };
  let index = 0;
  function* item(opening: object, whole: object, deltas: Record<string, unknown>[] = []): Frames {
    const place = { output_index: index++ };
    yield { type: "response.output_item.added", ...place, item: opening };
    for (const delta of deltas) yield { ...place, ...delta };
    yield { type: "response.output_item.done", ...place, item: { ...opening, ...whole, status: "completed" } };
  }
  yield { type: "response.created", response };
  if (thought) {
    const summary = [{ type: "summary_text", text: thought }];
    yield* item({ type: "reasoning", id: `rs_${id}`, summary: [] }, { summary });
  }
  if (text) {
    const delta = { type: "response.output_text.delta", item_id: `msg_${id}`, content_index: 0 };
    yield* item(
      { type: "message", role: "assistant", id: delta.item_id, content: [] },
      { content: [{ type: "output_text", text, annotations: [] }] },
      words(text).map((word) => ({ ...delta, delta: word })),
    );
  }
  if (call) {
    const { name, namespace } = call;
    const named = { id: `fc_${id}`, call_id: `call_${id}`, name, namespace };
    yield* typeof call.input === "string"
      ? item({ ...named, type: "custom_tool_call", input: "" }, { input: call.input })
      : item({ ...named, type: "function_call", arguments: "" }, { arguments: JSON.stringify(call.input) });
  }
  const usage = {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    total_tokens: input + output,
  };
  yield { type: "response.completed", response: { ...response, status: "completed", usage } };
}

function* chat({ id, model, thought, text, call, inputTokens: input = REPLY_USAGE.input }: Answer): Frames {
  const envelope = { id: `chat_${id}`, object: "chat.completion.chunk", created: 1, model };
  const chunk = (delta: object, end: string | null = null): Record<string, unknown> => ({
    ...envelope,
    choices: [{ index: 0, delta, finish_reason: end }],
  });
  yield chunk({ role: "assistant" });
  if (thought) yield chunk({ reasoning_content: thought });
  for (const content of words(text)) yield chunk({ content });
  if (call) {
    const called = { name: call.name, arguments: JSON.stringify(call.input) };
    yield chunk({ tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: called }] });
  }
  yield chunk({}, call ? "tool_calls" : "stop");
  const usage = {
    prompt_tokens: input,
    prompt_tokens_details: { cached_tokens: cached },
    completion_tokens: output,
    total_tokens: input + output,
  };
  yield { ...envelope, choices: [], usage };
  yield "[DONE]";
}

function* messages({ id, model, thought, text, call, inputTokens: input = REPLY_USAGE.input }: Answer): Frames {
  let index = 0;
  function* block(opening: object, deltas: object[]): Frames {
    yield { type: "content_block_start", index, content_block: opening };
    for (const delta of deltas) yield { type: "content_block_delta", index, delta };
    yield { type: "content_block_stop", index: index++ };
  }
  const usage = { input_tokens: input - cached, cache_read_input_tokens: cached, output_tokens: 0 };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage };
  yield { type: "message_start", message };
  if (thought) {
    yield* block({ type: "thinking", thinking: "" }, [
      { type: "thinking_delta", thinking: thought },
      { type: "signature_delta", signature: "scripted" },
    ]);
  }
  if (text) {
    const deltas = words(text).map((word) => ({ type: "text_delta", text: word }));
    yield* block({ type: "text", text: "" }, deltas);
  }
  if (call) {
    yield* block({ type: "tool_use", id: `toolu_${id}`, name: call.name, input: {} }, [
      { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
    ]);
  }
  const delta = { stop_reason: call ? "tool_use" : "end_turn" };
  yield { type: "message_delta", delta, usage: { output_tokens: output } };
  yield { type: "message_stop" };
}

function* gemini({ model, thought, text, call, inputTokens: input = REPLY_USAGE.input }: Answer): Frames {
  const chunk = (part: object, finishReason?: string): Record<string, unknown> => ({
    modelVersion: model,
    candidates: [{ index: 0, content: { role: "model", parts: [part] }, finishReason }],
  });
  if (thought) yield chunk({ text: thought, thought: true });
  for (const word of words(text)) yield chunk({ text: word });
  const usageMetadata = {
    promptTokenCount: input,
    cachedContentTokenCount: cached,
    candidatesTokenCount: output,
    totalTokenCount: input + output,
  };
  const last = call ? { functionCall: { name: call.name, args: call.input } } : { text: "" };
  yield { ...chunk(last, "STOP"), usageMetadata };
}

export type Refusal = "quota" | "login" | "context" | "model";
/** An HTTP status, the provider's own name for the error, and its message. */
type Refusals = Record<Refusal, [number, string, string]>;

export interface Dialect {
  name: "responses" | "chat" | "messages" | "gemini";
  path: RegExp;
  stream(answer: Answer): Frames;
  refusals: Refusals;
  error(status: number, kind: string, message: string): object;
}

const openAi: Pick<Dialect, "refusals" | "error"> = {
  refusals: {
    quota: [429, "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."],
    login: [401, "invalid_api_key", "Incorrect API key provided."],
    context: [400, "context_length_exceeded", "Your input exceeds the context window of this model."],
    model: [404, "model_not_found", "The model does not exist or you do not have access to it."],
  },
  error: (_, code, message) => ({
    error: { type: code === "insufficient_quota" ? code : "invalid_request_error", code, message },
  }),
};

export const DIALECTS: Dialect[] = [
  { name: "responses", path: /\/responses$/, stream: responses, ...openAi },
  { name: "chat", path: /\/chat\/completions$/, stream: chat, ...openAi },
  {
    name: "messages",
    path: /\/messages$/,
    stream: messages,
    refusals: {
      quota: [429, "rate_limit_error", "This request would exceed your account's rate limit."],
      login: [401, "authentication_error", "invalid x-api-key"],
      context: [400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"],
      model: [404, "not_found_error", "model: not found"],
    },
    error: (_, type, message) => ({ type: "error", error: { type, message } }),
  },
  {
    name: "gemini",
    path: /:(streamG|g)enerateContent$/,
    stream: gemini,
    refusals: {
      quota: [
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota. Quota exceeded for metric: requests, limit: 0",
      ],
      login: [400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."],
      context: [400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed."],
      model: [404, "NOT_FOUND", "The model is not found for API version v1beta."],
    },
    error: (code, status, message) => ({ error: { code, status, message } }),
  },
];
