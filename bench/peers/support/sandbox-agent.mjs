// sandbox-agent's cases. It takes the scripted ACP agent for Codex's adapter, and the client reads its SSE stream.
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { quote } from "shell-quote";
import { scriptedAgentCommand } from "../../../dist/testing.js";
import { freePort } from "../../../test/support/postgres.mjs";
import { median, megabytesOf } from "../../support.mjs";
import { delayRows, FLOODS, figure, tally, withServer } from "./measure.mjs";

const [HOME, BIN] = [process.cwd(), ".local/share/sandbox-agent/bin"];

/** Starts a server whose agent will take these steps. */
async function withAgent(binary, steps, use) {
  const agent = quote(scriptedAgentCommand(`${HOME}/script.json`));
  const launcher = `#!/bin/sh\ndate +%s%3N >${quote([`${HOME}/launched`])}\nexec ${agent}\n`;
  writeFileSync("script.json", JSON.stringify({ turns: [steps] }));
  mkdirSync(`${BIN}/agent_processes`, { recursive: true });
  writeFileSync(`${BIN}/agent_processes/codex-acp`, launcher, { mode: 0o755 });
  writeFileSync(`${BIN}/codex`, "#!/bin/sh\n", { mode: 0o755 });

  const port = String(await freePort());
  const url = `http://127.0.0.1:${port}/v1/acp/bench?agent=codex`;
  async function call(method, params) {
    const body = JSON.stringify({ jsonrpc: "2.0", id: method, method, params });
    const response = await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body });
    const answer = await response.json();
    if (!answer.result) throw new Error(`${method} failed: ${JSON.stringify(answer)}`);
    return answer.result;
  }
  const open = () => call("initialize", { protocolVersion: 1, clientCapabilities: {} });
  const server = {
    command: [binary, "server", "--no-token", "--no-telemetry", "--host", "127.0.0.1", "--port", port],
    env: { SANDBOX_AGENT_REQUIRE_PREINSTALL: "1" },
    health: new URL("/v1/health", url),
    pollMs: 2,
  };
  return withServer(server, (started) => use({ ...started, url, call, open }));
}

const stream = (binary, step) =>
  withAgent(binary, [step], async ({ url, call, open }) => {
    await open();
    const { sessionId } = await call("session/new", { cwd: HOME, mcpServers: [] });
    const [input] = await once(get(url, { headers: { accept: "text/event-stream" } }), "response");
    const { note, ended } = tally(step.count);
    const lines = createInterface({ input }).on("error", () => {}); // The server's end cuts the stream.
    lines.on("line", (line) => {
      const update = line.startsWith("data:") && JSON.parse(line.slice(5)).params?.update;
      if (update) note(update.title ?? update.content.text);
    });
    await call("session/prompt", { sessionId, prompt: [{ type: "text", text: "Flood" }] });
    return ended;
  });

export async function rate({ binary, flood, count }) {
  const { perSecond, lost } = await median(3, async () => {
    const { delays: _, ...figures } = await stream(binary, { flood, count });
    return figures;
  });
  const { noun, ...row } = FLOODS[flood];
  return [
    { name: `${figure(count)} ${noun}, agent to live client`, value: perSecond, ...row },
    { name: "the share of them that never arrived", value: (100 * lost) / count, unit: "%" },
  ];
}

export const delay = ({ binary, count }) => delayRows(count, (step) => stream(binary, step));

export async function boot({ binary }) {
  const ms = await median(5, () =>
    withAgent(binary, [], ({ open, began }) => open().then(() => readFileSync("launched", "utf8") - began)),
  );
  const idle = await withAgent(binary, [], ({ pid }) => sleep(2000).then(() => megabytesOf([pid])));
  return [
    { name: "server start to the agent's launch", value: ms, unit: "ms", beside: "boot" },
    { name: "memory after start", value: idle, unit: "MB", beside: "memory" },
  ];
}
