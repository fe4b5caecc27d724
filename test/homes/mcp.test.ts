// What MCP asks of Bulldog over HTTP: as the server that a harness calls, and as the client of an assigned one.
import { text } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, it, onTestFinished, vi } from "vitest";
import { Redactor } from "../../src/host/redact.ts";
import { deferred } from "../../src/protocol/deferred.ts";
import { AssignedServer } from "../../src/runner/assigned/servers.ts";
import { offerTools, relayTools } from "../../src/runner/tool-bridge.ts";
import { serve } from "./support.ts";

/** Offers a tool that lasts until `answer` resolves. `signals` has one for each call that reached it. */
async function offerSlowTool() {
  const { endpoint, close } = await offerTools([]);
  const [answer, signals] = [deferred(), []];
  const relay = (_input, signal) => signals.push(signal) && answer.promise;
  relayTools(endpoint, () => [{ name: "slow", description: "", inputSchema: { type: "object" }, relay }]);
  onTestFinished(close);
  const call = async (options) => {
    const client = new Client({ name: "harness", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${endpoint.token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(endpoint.url), { requestInit }));
    onTestFinished(() => client.close());
    return client.callTool({ name: "slow" }, undefined, options);
  };
  return { call, signals, finish: () => answer.resolve({ content: [] }) };
}

it("shows progress on a slow call before it is answered", async () => {
  const { call, signals, finish } = await offerSlowTool();
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const result = call({ onprogress: finish });
  await expect.poll(() => signals).toHaveLength(1);
  vi.advanceTimersByTime(20_000);
  expect(await result).toEqual({ content: [] });
});

it("passes on the cancelling of a call, although its connection stays open", async () => {
  const { call, signals, finish } = await offerSlowTool();
  const stop = new AbortController();
  const result = call({ signal: stop.signal });
  await expect.poll(() => signals).toHaveLength(1);
  stop.abort();
  await expect(result).rejects.toThrow();
  await expect.poll(() => signals[0].aborted).toBe(true);
  finish();
});

it("opens one new session with an assigned server that has lost its own, and ends it", async () => {
  const sessions = { made: 0, live: new Set(), calls: 0 };
  const outputSchema = { type: "object", properties: { a: { $ref: "#/missing" } } };
  const url = await serve(async (request, response) => {
    const { id, method, params } = JSON.parse((await text(request)) || "{}");
    let session = request.headers["mcp-session-id"];
    if (method === "initialize") {
      session = String(++sessions.made);
      sessions.live.add(session);
    }
    if (!sessions.live.has(session)) return response.writeHead(404).end();
    if (request.method === "DELETE") sessions.live.delete(session);
    if (id === undefined) return response.writeHead(request.method === "GET" ? 405 : 202).end();
    if (method === "tools/call") sessions.calls += 1;
    const result = {
      initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "t", version: "1" } },
      "tools/list": { tools: [{ name: "a", inputSchema: { type: "object" }, outputSchema }] },
      "tools/call": { content: [] },
    }[method];
    response.writeHead(200, { "content-type": "application/json", "mcp-session-id": session });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  const server = new AssignedServer({ name: "far", url, headers: {} }, { variables: {}, redactor: new Redactor() });
  const { signal } = new AbortController();
  const [tool] = await server.open(signal);
  sessions.live.clear();
  await Promise.all([tool.relay({}, signal), tool.relay({}, signal)]);
  await server.close();
  expect(sessions).toEqual({ made: 2, live: new Set(), calls: 2 });
});
