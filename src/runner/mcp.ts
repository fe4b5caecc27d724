import type { IncomingMessage, ServerResponse } from "node:http";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { VERSION } from "../host/install.ts";
import { toFailure } from "../protocol/errors.ts";
import type { OfferedTool, Tool } from "./tool-bridge.ts";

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

/** Answers one MCP request. No state is kept between requests, so a harness may connect as often as it likes. */
export async function serveMcp(
  tools: OfferedTool[],
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const server = new Server({ name: "paperclip", version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map((tool) => ("relay" in tool ? tool : describeTool(tool))),
  }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
    callTool(
      tools.find(({ name }) => name === params.name),
      params.arguments ?? {},
      signal,
    ),
  );
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.once("close", () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
}
