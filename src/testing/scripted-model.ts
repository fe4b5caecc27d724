import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Answer, DIALECTS, type Dialect, type Refusal } from "./model-dialects.ts";

export { REPLY_USAGE, type Refusal } from "./model-dialects.ts";

/** The one model that is listed. Any other id is answered all the same. */
export const SCRIPTED_MODEL = "scripted-1";

/** One answer of the model: a reasoning summary, some text and a tool call, or an error in their place. */
export interface Reply extends Pick<Answer, "thought" | "text" | "inputTokens"> {
  /** Calls the offered tool whose name ends in `name`, since each harness puts its own prefix on MCP tools. */
  call?: Answer["call"];
  /** Calls whichever shell tool the harness offers. */
  shell?: string;
  /** Answers as this model, whichever was asked for. */
  model?: string;
  /** Fails as the provider does for this cause. */
  refuse?: Refusal;
  /** Fails with this HTTP status, and `text` as the message. */
  status?: number;
  /** Fields to add to the error object, and headers to send with it. */
  error?: object;
  headers?: Record<string, string>;
}

export interface ModelRequest {
  dialect: Dialect["name"];
  model: string;
  tools: { name: string; namespace?: string }[];
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
}

/** A function may wait, which holds the answer back. */
export type ReplyStep = Reply | ((request: ModelRequest) => Reply | Promise<Reply>);

export interface ScriptedModel {
  /** Ends in /v1. */
  url: string;
  /** Every request that took a reply, in order. */
  requests: ModelRequest[];
  /** Replaces the replies that are left. */
  script(replies: ReplyStep[]): void;
  close(): void;
}

interface OfferedTool {
  name?: string;
  function?: OfferedTool;
  functionDeclarations?: OfferedTool[];
  tools?: OfferedTool[];
}

function listTools(offered: OfferedTool[] = [], namespace?: string): ModelRequest["tools"] {
  return offered.flatMap((tool) => {
    const group = tool.functionDeclarations ?? tool.tools;
    return group ? listTools(group, tool.name) : [{ name: (tool.function ?? tool).name ?? "", namespace }];
  });
}

function callOf({ call, shell }: Reply, { tools }: ModelRequest): Answer["call"] {
  if (call) {
    const offered = tools.find(({ name }) => name === call.name) ?? tools.find(({ name }) => name.endsWith(call.name));
    if (offered || !tools.some(({ name }) => name === "use_tool")) return { ...call, ...offered };
    // Grok reaches every MCP tool through this one.
    return { name: "use_tool", input: { tool_name: `paperclip__${call.name}`, tool_input: call.input } };
  }
  if (shell === undefined) return undefined;
  const tool = tools.find(({ name }) => /^(exec_command|bash|run_shell_command|run_terminal_command)$/i.test(name)) ?? {
    name: "bash",
  };
  const input = tool.name === "exec_command" ? { cmd: shell } : { command: shell, description: "Run a command" };
  return { ...tool, input };
}

function respond(response: ServerResponse, dialect: Dialect, request: ModelRequest, reply: Reply): void {
  const { refuse, status, thought, text, inputTokens, headers, model = request.model } = reply;
  if (refuse || status) {
    const [code, kind, message] = refuse ? dialect.refusals[refuse] : [status ?? 500, "api_error", text ?? "Refused."];
    const body = dialect.error(code, kind, message) as { error: object };
    // Clients that would back off for minutes take these as leave to give up, or to try again at once.
    response.writeHead(code, {
      "content-type": "application/json",
      "x-should-retry": "false",
      "retry-after-ms": "1",
      ...headers,
    });
    return void response.end(JSON.stringify({ ...body, error: { ...body.error, ...reply.error } }));
  }
  const id = crypto.randomUUID().replaceAll("-", "");
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const frame of dialect.stream({ id, model, thought, text, inputTokens, call: callOf(reply, request) })) {
    if (typeof frame === "string") response.write(`data: ${frame}\n\n`);
    else response.write(`${frame.type ? `event: ${frame.type}\n` : ""}data: ${JSON.stringify(frame)}\n\n`);
  }
  response.end();
}

/**
 * A model on loopback that gives the replies in order. It streams in OpenAI's Responses and Chat Completions APIs,
 * Anthropic's Messages API and Gemini's. A request that offers no tools, such as one for a title, takes no reply.
 * An error that ends the script is given again, as a provider would to a harness that retries.
 */
export async function startScriptedModel(replies: ReplyStep[] = []): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  let left = [...replies];
  const next = async (request: ModelRequest): Promise<Reply> => {
    if (request.tools.every(({ name }) => name === "session_title")) return { text: "An aside." };
    requests.push(request);
    const step = left.shift() ?? { text: "The script has run out." };
    const reply = typeof step === "function" ? await step(request) : step;
    if (left.length === 0 && (reply.refuse || reply.status)) left = [reply];
    return reply;
  };
  const server = createServer(async (incoming, response) => {
    const [path = ""] = (incoming.url ?? "").split("?");
    if (path.endsWith("/models")) return void response.end(JSON.stringify({ data: [{ id: SCRIPTED_MODEL }] }));
    const dialect = DIALECTS.find((each) => each.path.test(path));
    const body = dialect && ((await json(incoming).catch(() => undefined)) as ModelRequest["body"] | undefined);
    if (!dialect || !body) return void response.writeHead(404).end();
    const model = String(body.model ?? decodeURIComponent(/models\/(.+):/.exec(path)?.[1] ?? ""));
    // Codex offers its catalog's models their tools inside the input.
    const holders = [body, ...(Array.isArray(body.input) ? body.input : [])] as OfferedTool[];
    const tools = holders.flatMap((holder) => listTools(holder.tools));
    const request = { dialect: dialect.name, model, tools, headers: incoming.headers, body };
    respond(response, dialect, request, await next(request));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    script(replies) {
      left = [...replies];
    },
    close: () => server.close().closeAllConnections(),
  };
}
