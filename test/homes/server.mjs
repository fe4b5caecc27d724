// A local MCP server for the tests. TOOLS says how many more tools it lists, and WORDS how long their descriptions are.
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const { TOOLS = 0, WORDS = 1, LOG } = process.env;
const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const own = {
  env: () => text(process.env),
  picture: () => ({
    content: [{ type: "image", data: PIXEL, mimeType: "image/png" }],
    structuredContent: { w: 1 },
  }),
  async work({ name, until, exit }) {
    appendFileSync(LOG, `+${name} `);
    if (exit) process.exit(1);
    while (until && !existsSync(until)) await sleep(10);
    await sleep(20);
    appendFileSync(LOG, `-${name} `);
    return text(name);
  },
};
const names = [...Object.keys(own), ...Array.from({ length: TOOLS }, (_, at) => `t${at}`)];
const tools = names.map((name) => ({ name, description: "Word ".repeat(WORDS), inputSchema: { type: "object" } }));
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "t", version: "1" },
  }),
  "tools/list": ({ cursor = 0 }) => ({
    tools: tools.slice(+cursor, +cursor + 100),
    nextCursor: +cursor + 100 < tools.length ? String(+cursor + 100) : undefined,
  }),
  "tools/call": ({ name, arguments: input }) => own[name]?.(input) ?? text(name),
};
createInterface(process.stdin)
  .on("close", () => process.exit())
  .on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) }));
  });
