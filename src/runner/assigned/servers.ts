// The runner is the MCP client of each assigned server, and offers their tools on its own bridge. So they work for
// every harness alike, and their credentials never enter the sandbox.
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  type Tool as Listed,
  ListToolsResultSchema,
  McpError,
} from "@modelcontextprotocol/sdk/types.js";
import { VERSION } from "../../host/install.ts";
import type { Redactor } from "../../host/redact.ts";
import type { McpServer } from "../../protocol/assigned.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import { fillSecrets } from "../../protocol/server-secrets.ts";
import type { RelayedTool } from "../tool-bridge.ts";
import { markerOf, takeTurn } from "./serial.ts";
import { type LocalTransport, localTransport, type Surroundings } from "./stdio.ts";

/** The run's own timeout bounds a call. */
const NO_TIMEOUT = 2 ** 31 - 1;
/** How long a serialized call may still take once its run is over. */
const ANSWER_GRACE_MS = 5000;
const MAX_TOOLS = 100_000;
const GOODBYE_MS = 1000;
const CLIENT = { name: "bulldog", version: VERSION };

/** Codex drops a result's images when it has structured content too, so that goes as text. */
function keepImages(result: CallToolResult): CallToolResult {
  const { structuredContent, content, ...rest } = result;
  if (!structuredContent || !content.some(({ type }) => type === "image")) return result;
  return { ...rest, content: [...content, { type: "text", text: JSON.stringify(structuredContent) }] };
}

export class AssignedServer {
  readonly #server: McpServer;
  readonly #redactor: Redactor;
  readonly #newTransport: () => LocalTransport;
  #transport: LocalTransport;
  #client = new Client(CLIENT);
  #renewing: Promise<void> | undefined;
  readonly #closing = new AbortController();
  #serialCall: Promise<unknown> = Promise.resolve();

  constructor(server: McpServer, surroundings: Surroundings) {
    this.#server = server;
    this.#redactor = surroundings.redactor;
    if ("url" in server) {
      const headers = fillSecrets(server.headers, surroundings.variables);
      this.#newTransport = () => new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } });
    } else this.#newTransport = () => localTransport(server, surroundings);
    this.#transport = this.#newTransport();
  }

  /** Connects, and returns the server's tools. */
  async open(signal: AbortSignal): Promise<RelayedTool[]> {
    const { name, serialResource } = this.#server;
    try {
      if (serialResource) markerOf(serialResource);
      await this.#client.connect(this.#transport, { signal: AbortSignal.any([signal]) });
      return (await this.#list(signal)).map((tool) => ({
        name: `${name}_${tool.name}`,
        description: tool.description ?? "",
        inputSchema: tool.inputSchema,
        relay: (input, callSignal) => this.#relay(tool.name, input, callSignal),
      }));
    } catch (cause) {
      signal.throwIfAborted();
      const reason = `${toFailure(cause).message} ${this.#transport.errors?.text ?? ""}`.trim();
      throw new BulldogError("mcp_unavailable", `The MCP server ${name} cannot be used: ${reason}`, { cause });
    }
  }

  async #list(signal: AbortSignal): Promise<Listed[]> {
    let tools: Listed[] = [];
    let cursor: string | undefined;
    do {
      // The SDK never removes its listener, so each request gets a signal of its own. Its `listTools` would
      // also compile every output schema, and one that it cannot would cost the whole server.
      const options = { signal: AbortSignal.any([signal]) };
      const page = await this.#client.request(
        { method: "tools/list", params: { cursor } },
        ListToolsResultSchema,
        options,
      );
      tools = tools.concat(page.tools);
      cursor = page.nextCursor;
      if (tools.length > MAX_TOOLS) throw new Error(`It lists more than ${MAX_TOOLS} tools.`);
    } while (cursor);
    return tools;
  }

  async #relay(name: string, input: Record<string, unknown>, given: AbortSignal): Promise<CallToolResult> {
    const send = (signal?: AbortSignal): Promise<CallToolResult> =>
      this.#inSession((client) =>
        client.request({ method: "tools/call", params: { name, arguments: input } }, CallToolResultSchema, {
          signal,
          timeout: NO_TIMEOUT,
        }),
      );
    const signal = AbortSignal.any([given, this.#closing.signal]);
    const { serialResource } = this.#server;
    const result = await (serialResource ? this.#inTurn(serialResource, signal, send) : send(signal)).catch((error) => {
      throw new Error(this.#redactor.text(toFailure(error).message));
    });
    return this.#redactor.value(keepImages(result));
  }

  /** An HTTP server that has forgotten a session answers 404 and does nothing, so the call is made in a new one. */
  async #inSession(call: (client: Client) => Promise<CallToolResult>): Promise<CallToolResult> {
    const client = this.#client;
    return call(client).catch(async (error) => {
      if (!(error instanceof StreamableHTTPError && error.code === 404 && client.transport?.sessionId)) throw error;
      if (client === this.#client)
        this.#renewing ??= this.#renew().finally(() => {
          this.#renewing = undefined;
        });
      await this.#renewing;
      return call(this.#client);
    });
  }

  /** The old client is left to its other calls, each of which gets a 404 of its own. */
  async #renew(): Promise<void> {
    const [client, transport] = [new Client(CLIENT), this.#newTransport()];
    await client.connect(transport, { signal: AbortSignal.any([this.#closing.signal]) });
    [this.#client, this.#transport] = [client, transport];
  }

  /** A call that was sent is never cancelled: that would not prove that its work has stopped. */
  async #inTurn(socket: string, signal: AbortSignal, send: () => Promise<CallToolResult>): Promise<CallToolResult> {
    const release = await takeTurn(socket, signal);
    if (!this.#client.transport) {
      release(true);
      throw new Error("The server has ended.");
    }
    const call = send();
    this.#serialCall = call
      .then(
        () => true,
        (error) => error instanceof McpError && this.#client.transport !== undefined,
      )
      .then(release);
    await this.#serialCall;
    return call;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const answered = this.#serialCall.catch(() => {});
    await Promise.race([answered, sleep(ANSWER_GRACE_MS, undefined, { ref: false })]);
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      const ended = this.#transport.terminateSession().catch(() => {});
      await Promise.race([ended, sleep(GOODBYE_MS, undefined, { ref: false })]);
    }
    await this.#transport.close();
  }
}
