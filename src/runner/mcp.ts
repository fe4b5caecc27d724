import type { IncomingMessage, ServerResponse } from "node:http";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  CancelledNotificationSchema,
  ListToolsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { VERSION } from "../host/install.ts";
import { toFailure } from "../protocol/errors.ts";
import type { Offer, OfferedTool, Tool } from "./tool-bridge.ts";

/** Some harnesses give up on a call that shows no progress. */
const PROGRESS_MS = 20_000;

async function callTool(
  tool: OfferedTool | undefined,
  input: Record<string, unknown>,
  signal: AbortSignal,
): Promise<CallToolResult> {
  try {
    if (!tool) throw new Error("There is no such tool.");
    if ("relay" in tool) return await tool.relay(input, signal);
    return { content: [{ type: "text", text: await tool.call(input) }] };
  } catch (error) {
    const text = error instanceof z.ZodError ? z.prettifyError(error) : toFailure(error).message;
    return { content: [{ type: "text", text }], isError: true };
  }
}

/** Limits are enforced when a tool is called, so listing them would only cost tokens. */
const UNLISTED = [
  "minLength",
  "maxLength",
  "minimum",
  "maximum",
  "minItems",
  "maxItems",
  "pattern",
  "additionalProperties",
];

export function describeTool({ name, description, input }: Omit<Tool, "call">): {
  name: string;
  description: string;
  inputSchema: { type: "object" };
} {
  const override = ({ jsonSchema }: { jsonSchema: Record<string, unknown> }): void => {
    for (const keyword of UNLISTED) delete jsonSchema[keyword];
  };
  const { $schema, ...schema } = z.toJSONSchema(input, { io: "input", override });
  return { name, description, inputSchema: { ...schema, type: "object" } };
}

/**
 * Answers one MCP request. There are no sessions, so a harness may connect as often as it likes. The answer is an
 * event stream that is kept alive, because Claude and Gemini wait only a minute for one to begin.
 */
export async function serveMcp(
  { tools, calls }: Offer,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const server = new Server({ name: "paperclip", version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map((tool) => ("relay" in tool ? tool : describeTool(tool))),
  }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, requestId, sendNotification }) => {
    const call = { requestId, cancel: () => void server.close() };
    const tool = tools.find(({ name }) => name === params.name);
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const beat = setInterval(() => {
      if (progressToken === undefined) return;
      sendNotification({ method: "notifications/progress", params: { progressToken, progress: ++progress } }).catch(
        () => {},
      );
    }, PROGRESS_MS).unref();
    calls.add(call);
    const result = await callTool(tool, params.arguments ?? {}, signal);
    clearInterval(beat);
    calls.delete(call);
    return result;
  });
  server.setNotificationHandler(CancelledNotificationSchema, ({ params }) => {
    // Subagents share the token and count their own requests, so an id may not tell which call is meant.
    const [call, twin] = [...calls].filter(({ requestId }) => requestId === params.requestId);
    if (!twin) call?.cancel();
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  response.once("close", () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
}
