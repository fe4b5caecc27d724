import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { CallToolResult, Tool as Listed } from "@modelcontextprotocol/sdk/types.js";
import type * as z from "zod";
import { programPath } from "../host/install.ts";
import { rateLimit } from "../host/rate.ts";
import type { ToolEndpoint } from "../protocol/backend.ts";

export interface Tool {
  name: string;
  description: string;
  /** What the model is shown. `call` does its own parsing. */
  input: z.ZodType;
  /** Returns the text for the model. What it throws reaches the model as a tool error. */
  call(input: unknown): string | Promise<string>;
}

/** A tool of another MCP server. Its schema and its results pass through as they are. */
export interface RelayedTool extends Pick<Listed, "name" | "inputSchema"> {
  description: string;
  /** `signal` aborts when the harness stops waiting. */
  relay(input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
}

export type OfferedTool = Tool | RelayedTool;

/** One run's tools, and its calls that are under way. */
export interface Offer {
  tools: OfferedTool[];
  calls: Set<{ requestId: string | number; cancel(): void }>;
}

const REQUESTS_PER_SECOND = 100;
const REQUEST_BURST = 1000;

/** Tools by the `Authorization` header that opens them. Tokens are random, so a look-up reveals nothing. */
const granted = new Map<string, Offer & { admits(): boolean }>();
let listening: Promise<Server> | undefined;

async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const grant = granted.get(request.headers.authorization ?? "");
  if (!grant) response.writeHead(401).end();
  else if (!grant.admits()) response.writeHead(429, { "retry-after": "1" }).end();
  else if (request.method !== "POST") response.writeHead(405, { allow: "POST" }).end();
  else await (await import("./mcp.ts")).serveMcp(grant, request, response);
}

async function listen(): Promise<Server> {
  const server = createServer((request, response) => void handle(request, response).catch(() => response.destroy()));
  server.on("connection", (socket) => socket.unref());
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return server;
}

/** Adds relayed tools to an endpoint, in place of any that it had. */
export function relayTools({ token }: ToolEndpoint, fit: (ownNames: string[]) => RelayedTool[]): void {
  const grant = granted.get(`Bearer ${token}`);
  if (!grant) return;
  const own = grant.tools.filter((tool) => !("relay" in tool));
  grant.tools = [...own, ...fit(own.map(({ name }) => name))];
}

/** Offers tools on this process's loopback MCP server, under a token that works until `close`. */
export async function offerTools(tools: Tool[]): Promise<{ endpoint: ToolEndpoint; close(): void }> {
  listening ??= listen();
  const url = `http://127.0.0.1:${((await listening).address() as AddressInfo).port}/mcp`;
  // The redactor knows this prefix.
  const token = `bdtool_${randomBytes(32).toString("base64url")}`;
  granted.set(`Bearer ${token}`, { tools, calls: new Set(), admits: rateLimit(REQUESTS_PER_SECOND, REQUEST_BURST) });
  const relay = {
    command: process.execPath,
    args: [programPath("mcp-relay"), url],
    env: { BULLDOG_TOOL_TOKEN: token },
  };
  return { endpoint: { name: "paperclip", url, token, relay }, close: () => void granted.delete(`Bearer ${token}`) };
}
