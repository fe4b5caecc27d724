import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { identify } from "../../src/host/processes.ts";
import { Redactor } from "../../src/host/redact.ts";
import { fitCatalog } from "../../src/runner/assigned/catalog.ts";
import { markerOf } from "../../src/runner/assigned/serial.ts";
import { AssignedServer } from "../../src/runner/assigned/servers.ts";
import { scratch } from "./support.ts";

const never = new AbortController().signal;
const sha256 = createHash("sha256").update(readFileSync("/bin/sh")).digest("hex");
const args = ["-c", 'exec "$@"', "sh", process.execPath, join(import.meta.dirname, "server.mjs")];

async function open(env = {}, fields = {}, secrets = []) {
  const spec = { name: "local", command: "/bin/sh", args, cwd: "/", sha256, env, ...fields };
  const server = new AssignedServer(spec, { variables: {}, mark: randomUUID(), redactor: new Redactor(secrets) });
  onTestFinished(() => server.close());
  return server.open(never);
}
const call = (tools, name, input = {}, signal = never) =>
  tools.find((tool) => tool.name.startsWith(name)).relay(input, signal);
const json = async (result) => JSON.parse((await result).content[0].text);

it("refuses a program that is not the pinned one", async () => {
  await expect(open({}, { sha256: "0".repeat(64) })).rejects.toMatchObject({
    code: "mcp_unavailable",
    message: expect.stringContaining(sha256),
  });
});

it("shows no part of a secret where it cuts a failed server's output", async () => {
  const secret = "first-half-second-half";
  const args = ["-c", `printf '${secret}%1989s' . >&2; read -r request`];
  const { message } = await open({}, { args }, [secret]).catch((error) => error);
  expect(message).toContain("[redacted]");
  expect(message).not.toContain("half");
});

it("passes images through, with structured content as text beside them", async () => {
  expect(await call(await open(), "local_picture")).toEqual({
    content: [expect.objectContaining({ type: "image", mimeType: "image/png" }), { type: "text", text: '{"w":1}' }],
  });
});

it.each([
  ["257 tools", { TOOLS: "254" }],
  ["768 KiB", { TOOLS: "20", WORDS: "7000" }],
])("pages a catalog past %s, and drops none", async (_, env) => {
  const all = await open(env);
  expect(fitCatalog(all.slice(1))).toHaveLength(all.length - 1);
  const tools = fitCatalog(all);
  expect(tools.map(({ name }) => name)).toEqual(["search_assigned_tools", "call_assigned_tool"]);
  const found = [];
  for (let offset = 0; offset !== null; ) {
    const page = await json(call(tools, "search", { offset }));
    found.push(...page.tools.map(({ name }) => name));
    offset = page.nextOffset;
  }
  expect(new Set(found).size).toBe(Number(env.TOOLS) + 3);
  expect((await json(call(tools, "search", { query: "LOCAL picture" }))).total).toBe(1);
  expect(await json(call(tools, "call", { name: "local_t19" }))).toBe("t19");
});

describe("a serialResource", () => {
  async function resource() {
    const root = scratch();
    const [socket, LOG, go] = ["s.sock", "log", "go"].map((name) => join(root, name));
    let service = null;
    const restart = async () => {
      if (service) await once(service.close(), "close");
      service = createServer().listen(socket);
      await once(service, "listening");
      chmodSync(socket, 0o600);
    };
    await restart();
    onTestFinished(() => service.close());
    const log = () => (existsSync(LOG) ? readFileSync(LOG, "utf8") : "");
    return { socket, go, log, restart, open: () => open({ LOG }, { serialResource: socket }) };
  }

  it("must be private", async () => {
    const { socket, open } = await resource();
    chmodSync(socket, 0o660);
    await expect(open()).rejects.toThrow("private to this account");
  });

  it("takes one call at a time, keeps a cancelled one until it is answered, and drops one that was queued", async () => {
    const { open, log, go } = await resource();
    const [a, b] = [await open(), await open()];
    const stop = new AbortController();
    const active = call(a, "local_work", { name: "a", until: go }, stop.signal);
    await expect.poll(log, { timeout: 20_000 }).toBe("+a ");
    const queued = call(b, "local_work", { name: "never" }, stop.signal);
    const next = Promise.all([a, b, b].map((tools) => call(tools, "local_work", { name: "b" })));
    stop.abort();
    await expect(queued).rejects.toThrow();
    writeFileSync(go, "");
    await Promise.all([active, next]);
    expect(log()).toBe("+a -a +b -b +b -b +b -b ");
  });

  it("fails closed after an unanswered call, until it is restarted", async () => {
    const { open, log, restart } = await resource();
    const [a, b] = [await open(), await open()];
    await expect(call(a, "local_work", { name: "a", exit: true })).rejects.toThrow("closed");
    await expect(call(b, "local_work", { name: "b" })).rejects.toThrow("never answered");
    await restart();
    await call(b, "local_work", { name: "c" });
    expect(log()).toBe("+a +c -c ");
  });

  it("waits for another process's call, and fails closed when that process is killed", async () => {
    const { open, socket, log } = await resource();
    const holder = spawn("sleep", ["600"]);
    onTestFinished(() => holder.kill());
    symlinkSync(JSON.stringify(identify(holder.pid)), markerOf(socket));
    const tools = await open();
    await expect(call(tools, "local_work", { name: "a" }, AbortSignal.timeout(100))).rejects.toThrow("timeout");
    const waiting = call(tools, "local_work", { name: "a" });
    holder.kill("SIGKILL");
    await expect(waiting).rejects.toThrow("never answered");
    expect(log()).toBe("");
  });
});

it("gives each tool a name of its own that providers accept", () => {
  const long = "x".repeat(70);
  const listed = ["a_show.env", "a_show__env", "get_task", `${long}a`, `${long}b`].map((name) => ({ name }));
  const names = fitCatalog(listed, ["get_task"]).map(({ name }) => name);
  expect(names).toEqual(["a_show_env", "a_show_env_2", "get_task_2", "x".repeat(44), `${"x".repeat(44)}_2`]);
});
