import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, it, vi } from "vitest";
import { assign } from "../../src/cli/request/assign.ts";
import { Home } from "../../src/host/home.ts";
import { equip } from "../../src/runner/assigned/equip.ts";
import { SANDBOX } from "../support/suites.ts";
import { CHECK, FIX, promptsOf, World, writeFiles } from "../support/world.ts";
import { scratch, serve } from "./support.ts";

const local = { command: process.execPath, args: [join(import.meta.dirname, "server.mjs")] };
// biome-ignore lint/suspicious/noTemplateCurlyInString: this is how a server's file names a secret
const TOKEN = "${DOCS_TOKEN}";

/** An HTTP MCP server whose one tool says who called. */
const serveDocs = () =>
  serve(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    const result = {
      initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "docs", version: "1" } },
      "tools/list": { tools: [{ name: "who", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: `${request.headers.authorization === "Bearer canary-1234"}` }] },
    }[method];
    if (!result) return response.writeHead(202).end();
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });

it("gives a saved agent its instructions, skills and servers, and keeps the servers' secrets from it", async () => {
  const world = new World(undefined, { DOCS_TOKEN: "canary-1234" });
  const docs = { type: "http", url: await serveDocs(), headers: { Authorization: `Bearer ${TOKEN}` } };
  const mcpServers = { docs, local: { ...local, env: { MODE: "quiet", KEY: TOKEN } } };
  writeFiles(world.env.HOME, {
    "rules.md": "\ufeffWrite in French.\r\n",
    "my skills/sums/SKILL.md": "\ufeff---\r\nname: sums\r\ndescription: >\r\n  How to add.\r\n---\r\nUse plus.\r\n",
    "my skills/sums/check.sh": "#!/bin/sh\necho from the skill",
    "mcp.json": `\ufeff${JSON.stringify({ mcpServers })}\r\n`,
  });
  const skill = '"$HOME"/../../skills/1/sums';
  const steps = [
    { tool: "docs_who", input: {} },
    { tool: "local_env", input: {} },
    { run: `${skill}/check.sh; echo "token=$DOCS_TOKEN"; touch ${skill}/new 2>/dev/null || echo read-only` },
  ];
  const flags = world.agent([[...steps, ...FIX]]);
  const assigned = ["--instructions", "rules.md", "--skill", "my skills/sums/", "--mcp", "mcp.json"];
  const add = ["agent", "add", "kit", ...flags.slice(0, 4), ...assigned];
  expect(await world.json(add, { cwd: world.env.HOME })).toMatchObject({ code: 0 });
  const issue = await world.json(["run", "Make add add", "--agent", "kit", ...flags.slice(4), ...CHECK]);
  expect(issue).toMatchObject({ code: 0, basis: "verified" });

  const events = await world.events(issue.key);
  expect(promptsOf(events)[0]).toMatch(
    /^Write in French\.\n\n.*sums\/SKILL\.md\nname: sums\ndescription: >\n {2}How to add\.\n\nMake add add/s,
  );
  const [who, env, shell] = events
    .filter((e) => e.eventType === "tool.execution.completed")
    .map((e) => e.payload.output);
  expect(who).toBe("true");
  const { BULLDOG_PROCESS_TREE, __CF_USER_TEXT_ENCODING, ...given } = JSON.parse(env);
  expect(given).toEqual({ MODE: "quiet", KEY: "[redacted]" });
  expect(shell).toBe(`from the skill\ntoken=\n${SANDBOX ? "read-only\n" : ""}`);

  await world.bulldog(["agent", "set", "kit", "--agent", "codex", "--command", "sh", "--home", "preconfigured"]);
  world.write({ "bulldog.json": '{ "agent": "kit" }' });
  expect(await world.bulldog(["run", "Task", ...flags.slice(4)])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("bulldog.json cannot choose kit"),
  });
});

it.each([
  ['{"mcpServers": {"a": {"url": "http://127.0.0.1:9"},}}', "mcp.json:1:"],
  [{ a: { url: "http://127.0.0.1:9", headers: { Authorization: "Bearer abc" } } }, "so that it is not stored"],
  [{ a: { type: "sse", url: "http://127.0.0.1:9" } }, "streamable-http"],
  [{ a: { command: "./absent" } }, "the server a: ./absent is not a program"],
  [{ a: { command: "sh", sha256: "sha256:00" } }, "not the pinned one"],
  [{ a: { command: "sh", arguments: [] } }, '"arguments"'],
  [{ "a b": { command: "sh" } }, "letters, digits"],
])("names what is wrong with a file of servers: %j", (given, says) => {
  const root = scratch();
  writeFiles(root, { "mcp.json": typeof given === "string" ? given : JSON.stringify({ mcpServers: given }) });
  expect(() => assign("codex", { mcp: join(root, "mcp.json") })).toThrow(says);
});

async function openOn(root, agent, resumeId, workMode, close = async () => {}) {
  const driver = () => ({ kind: "fake", openSession: async () => ({ close }) });
  const launch = { agent: { harness: "acp", ...agent }, place: { cwd: root, env: {} }, login: {}, workMode };
  const spec = { sandbox: "auto" };
  const site = { home: new Home(root), issueId: "issue", spec, variables: {}, mark: crypto.randomUUID() };
  const { backend } = await equip(driver, launch, site);
  await (await backend.openSession({ resumeId, tools: {}, signal: new AbortController().signal })).close();
}

it("resumes only under the same home and model", async () => {
  const root = scratch();
  await openOn(root, { model: "a" }, null);
  await openOn(root, { model: "a", instructions: "New." }, "id");
  for (const agent of [{ model: "b" }, { model: "a", home: "preconfigured" }])
    await expect(openOn(root, agent, "id")).rejects.toMatchObject({ code: "resume_failed" });
});

it("ends a harness whose conversation cannot be written down", async () => {
  const close = vi.fn(async () => {});
  await expect(openOn(scratch("work/issue/fence.json"), {}, null, undefined, close)).rejects.toThrow();
  expect(close).toHaveBeenCalledOnce();
});

it("starts no local server for a read-only run", async () => {
  const root = scratch();
  const server = { command: "sh", args: ["-c", "echo x >> started; echo broken >&2"] };
  writeFiles(root, { "mcp.json": JSON.stringify({ mcpServers: { server } }) });
  const agent = assign("acp", { mcp: join(root, "mcp.json") });
  await openOn(root, agent, null, "plan");
  expect(existsSync(join(root, "started"))).toBe(false);
  await expect(openOn(root, agent, null, "standard")).rejects.toThrow("The MCP server server cannot be used");
  expect(readFileSync(join(root, "started"), "utf8")).toBe("x\n");
});
