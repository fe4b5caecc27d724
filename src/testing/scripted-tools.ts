import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import type { McpServer, McpServerStdio } from "@agentclientprotocol/sdk";
import { createParser } from "eventsource-parser";

type Pairs = { name: string; value: string }[];
type Call = { name: string; arguments: Record<string, unknown> };

const toRecord = (pairs: Pairs): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

async function overStdio(server: McpServerStdio, call: Call): Promise<unknown> {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const client = new Client({ name: "scripted-agent", version: "1" });
  await client.connect(new StdioClientTransport({ ...server, env: toRecord(server.env) }));
  return client.callTool(call).finally(() => client.close());
}

/** The tool bridge keeps no sessions, so one request does. Loading MCP's client and `fetch` would treble a run's cost. */
async function overHttp({ url, headers }: { url: string; headers: Pairs }, params: Call): Promise<unknown> {
  const types = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const sent = request(url, { method: "POST", headers: { ...toRecord(headers), ...types } });
  const [response] = await once(
    sent.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })),
    "response",
  );
  const body = await text(response);
  let result: unknown;
  createParser({ onEvent: ({ data }) => (result = JSON.parse(data).result) }).feed(body);
  return result ?? Promise.reject(new Error(`The tool bridge answered ${response.statusCode}: ${body}`));
}

/** Calls one tool on an MCP server that the client named. */
export async function callMcpTool(
  server: McpServer,
  name: string,
  input: object,
): Promise<{ text: string; isError: boolean }> {
  const call = { name, arguments: { ...input } };
  const result = await ("command" in server ? overStdio(server, call) : overHttp(server, call));
  const { content, isError } = result as { content: { text?: string }[]; isError?: boolean };
  return { text: content.map(({ text }) => text).join("\n"), isError: isError === true };
}
