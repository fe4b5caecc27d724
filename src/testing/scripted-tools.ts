import type { McpServer } from "@agentclientprotocol/sdk";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const toRecord = (pairs: { name: string; value: string }[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

/** Calls one tool on an MCP server that the client named, as a real agent would. */
export async function callMcpTool(
  server: McpServer,
  name: string,
  input: object,
): Promise<{ text: string; isError: boolean }> {
  const client = new Client({ name: "scripted-agent", version: "1" });
  await client.connect(
    "command" in server
      ? new StdioClientTransport({ ...server, env: toRecord(server.env) })
      : new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: toRecord(server.headers) } }),
  );
  const { content, isError } = await client.callTool({ name, arguments: { ...input } }).finally(() => client.close());
  return { text: (content as { text?: string }[]).map(({ text }) => text).join("\n"), isError: isError === true };
}
