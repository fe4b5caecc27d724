import { createHash } from "node:crypto";
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { inert, jsonLine } from "../../src/cli/output.ts";
import { Home } from "../../src/host/home.ts";
import { readLines } from "../../src/host/lines.ts";
import { rateLimit } from "../../src/host/rate.ts";
import { canonicalJson } from "../../src/protocol/canonical.ts";
import { createApp } from "../../src/server/api/app.ts";
import { mayGoOn, readEvents, readEventsUpTo } from "../../src/store/runs/events.ts";
import { ENGINES, emptyDatabase, emptyPostgres, openedRun } from "../support/databases.ts";
import { FINISH, FIXED, textOf, World } from "../support/world.ts";
import { delta, rawAgent, toolEvent, written } from "./support.ts";

const AWKWARD = "nul\u0000 lone\ud800 pair🐕";
const ESCAPES = "\u001b[2J\u001b]0;title\u0007\u001b]52;c;eA==\u001b\\\u001bP+q\u009b31m\u001b[8m\b\u202e";
const DRIVES_TERMINAL = /[^\P{Cc}\n\t]|\u202e/u;
const nested = (depth) => `${"[".repeat(depth)}${"]".repeat(depth)}`;

test("lines come out the same however bytes are chunked, and a long one is replaced by its size", async () => {
  const lines = fc.array(
    fc.string({ unit: "binary", minLength: 1, maxLength: 15 }).filter((line) => !line.includes("\n")),
  );
  const property = fc.asyncProperty(lines, fc.integer({ min: 1, max: 50 }), async (given, size) => {
    const bytes = Buffer.from(given.join("\n"));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, (n + 1) * size),
    );
    const seen = [];
    const keep = (each) => seen.push(each);
    await readLines(Readable.from(chunks), { line: keep, oversized: keep }, 30);
    expect(seen).toEqual(given.map((line) => (Buffer.byteLength(line) > 30 ? Buffer.byteLength(line) : line)));
  });
  await fc.assert(property, { seed: 1 });
});

test("an oversized, deep or invalid event is cut with a mark, and the stream goes on", async () => {
  const item = (payload) => ({ eventType: "item.completed", itemId: "i".repeat(500), payload });
  const [long, huge, deep, wide, invalid, unknown, last] = await written([
    toolEvent({ name: "n".repeat(5000) }),
    item({ kind: "reasoning", text: "x".repeat(3_000_000) }),
    item({ kind: "data", data: JSON.parse(nested(100_000)) }),
    item({ kind: "data", data: Array(600_000).fill(1) }),
    toolEvent({ status: "dreaming" }),
    { eventType: "from.the.future", payload: { a: 1 } },
    delta("The end."),
  ]);
  expect(long.payload.name).toMatch(/^n{3900,}… \[cut from 5000 characters\]$/);
  expect(huge.payload.text.slice(-40)).toContain("[cut from 3000000 characters]");
  expect(canonicalJson({ params: [deep] })).toContain("[cut: nested more than");
  expect(wide.payload).toMatchObject({
    code: "event_cut",
    original: expect.stringContaining("[cut from 1200024 characters]"),
  });
  expect(invalid.payload).toMatchObject({
    message: expect.stringContaining("payload.status"),
    original: expect.stringContaining("dreaming"),
  });
  expect(unknown.payload).toMatchObject({ code: "event_cut", original: '{"a":1}' });
  expect(last).toMatchObject({ sourceSeq: 7, payload: { text: "The end." } });
});

describe.each(ENGINES)("on %s", (engine) => {
  test("a page of huge events is bounded from either end, and paging misses none", async () => {
    const db = await (await emptyDatabase(engine))();
    const { port, event, runId } = await openedRun(db);
    await port.appendEvents(Array.from({ length: 7 }, (_, n) => event(n + 1, "x".repeat(900_000))));
    const numbers = (page) => page.map(({ seq }) => seq);
    const first = await readEvents(db, runId, 0, 1000);
    expect([numbers(first), mayGoOn(first, 1000)]).toEqual([[1, 2, 3, 4, 5], true]);
    expect(numbers(await readEvents(db, runId, 5, 1000))).toEqual([6, 7]);
    expect(numbers(await readEventsUpTo(db, runId, 7, 1000))).toEqual([3, 4, 5, 6, 7]);
    await expect(port.appendEvent(event(8, "x".repeat(2_100_000)))).rejects.toMatchObject({ code: "too_large" });
  });

  test("awkward bytes in a task, output, error, check and result are stored by the rule, and replay", async () => {
    const world = new World(undefined, engine === "postgres" ? { BULLDOG_DATABASE_URL: await emptyPostgres() } : {});
    const agent = rawAgent(
      world,
      `const text = ${JSON.stringify(AWKWARD)};
      if (!fs.existsSync("failed")) {
        fs.writeFileSync("failed", "");
        return { code: -32603, message: text + "e".repeat(3_000_000) };
      }
      await say(text);
      const chunk = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "<#>" } };
      const line = JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s", update: chunk } });
      await write(Buffer.from(line.replace("#", "\\xff") + "\\r\\n", "latin1"));
      await write("null\\n{broken\\n" + '{"method":"new/thing","params":' + "[".repeat(1e5) + "]".repeat(1e5) + "}\\n");
      await write("x".repeat(33 * 2 ** 20) + "\\n");
      await update({ sessionUpdate: "from_the_future" });
      await say("y".repeat(5_000_000));
      fs.writeFileSync("add.js", ${JSON.stringify(FIXED)});
      await call("paperclip_finish", { summary: text });`,
    );
    const check = String.raw`printf 'a\000b\377'; node test/add.test.js`;
    const issue = await world.json(["run", "--task-file", "-", ...agent, "--check", check], { input: "Fix\u0000it" });
    expect(issue, issue.stderr.slice(-1000)).toMatchObject({ code: 0, basis: "verified" });

    const log = (await world.bulldog(["events", issue.runId, "--json"])).stdout;
    const events = await world.events(issue.key);
    const payloads = (type) => events.filter(({ eventType }) => eventType === type).map(({ payload }) => payload);
    expect(textOf(events).replace(/y+/g, (run) => `y×${run.length}`)).toBe(`${AWKWARD}<\ufffd>y×5000000`);
    expect(payloads("turn.started")[0].prompt).toContain("Fix\u0000it");
    expect(payloads("run.result.proposed")[0].summary).toBe(AWKWARD);
    expect(payloads("item.completed").at(-1).receipt.output).toBe("a\u0000b\ufffd");
    expect(payloads("harness.diagnostic").at(-1).message).toContain(`${33 * 2 ** 20} bytes`);
    const { message } = payloads("run.terminal")[0].failure;
    expect([message.slice(0, AWKWARD.length), message.length < 20_000]).toEqual([AWKWARD, true]);
    expect(message).toMatch(/\[cut from 30000\d\d characters\]$/);

    const { url, token } = await world.server();
    const get = async (path) =>
      (await fetch(`${url}/api${path}`, { headers: { authorization: `Bearer ${token}` } })).json();
    for (const row of await get(`/heartbeat-runs/${issue.runId}/events`)) {
      expect(createHash("sha256").update(canonicalJson(row.payload.prpEvent)).digest("hex")).toBe(
        row.sourcePayloadSha256,
      );
    }
    const replay = await world.json(["replay", "-"], { input: log });
    expect(replay).toMatchObject({ integrity: "complete", proposedResult: { summary: AWKWARD } });
  });
});

test("past a limit, a request is refused with the reason", async () => {
  const world = new World();
  const { url, token } = await world.server();
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const post = async (body) => {
    const response = await fetch(`${url}/api/issues`, { method: "POST", headers, body });
    return `${response.status} ${(await response.json()).error}`;
  };
  expect(await post(nested(1_000_000))).toMatch(/^400 .*nested/);
  expect(await post(" ".repeat(9 * 2 ** 20))).toMatch(/^413 .*8 MiB/);
  const huge = join(world.root, "huge");
  writeFileSync(huge, "");
  truncateSync(huge, 3 * 2 ** 30);
  const run = (flags, input) => world.bulldog(["run", ...flags, ...world.agent([])], { input });
  expect(await run(["--task-file", "-"], "x".repeat(500_001))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("500000"),
  });
  expect(await run(["--task-file", huge])).toMatchObject({ code: 2, stderr: expect.stringContaining("500000") });
});

test("the API refuses a flood, and a stranger's requests do not count towards it", async () => {
  const root = mkdtempSync(join(tmpdir(), "bulldog-rate-"));
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  onTestFinished(() => {
    clock.mockRestore();
    rmSync(root, { recursive: true });
  });
  const app = createApp(
    { home: new Home(root), status: () => ({}), db: await (await emptyDatabase("sqlite"))() },
    "token",
  );
  const ask = async (token) =>
    (
      await app.request("http://127.0.0.1/api/status", {
        headers: { host: "127.0.0.1", authorization: `Bearer ${token}` },
      })
    ).status;
  expect(await ask("wrong")).toBe(401);
  let admitted = 0;
  while (admitted <= 20_000 && (await ask("token")) === 200) admitted += 1;
  expect([admitted, await ask("token")]).toEqual([20_000, 429]);
  clock.mockReturnValue(1000);
  expect(await ask("token")).toBe(200);
});

test("a rate limit admits a burst, then its rate", () => {
  let now = 0;
  const admits = rateLimit(10, 50, () => now);
  const admitted = () => Array.from({ length: 100 }, admits).filter(Boolean).length;
  expect(admitted()).toBe(50);
  now += 1000;
  expect(admitted()).toBe(10);
  now += 1e6;
  expect(admitted()).toBe(50);
});

test("no text drives a terminal once it is inert or JSON, and JSON keeps it whole", () => {
  const pieces = fc.array(fc.oneof(fc.constantFrom(...ESCAPES), fc.string({ unit: "binary" })));
  const property = fc.property(pieces, (parts) => {
    const text = parts.join("");
    expect(inert(text) + jsonLine(text)).not.toMatch(DRIVES_TERMINAL);
    expect(JSON.parse(jsonLine(text))).toBe(text);
  });
  fc.assert(property, { seed: 1 });
});

test("no command prints an agent's escape codes, and a request that is not known is declined", async () => {
  const world = new World();
  const text = `before${ESCAPES}after`;
  const steps = [
    { say: text },
    { write: { [`file${ESCAPES.replaceAll("/", "")}`]: text } },
    { run: `echo '${text}'` },
    { update: { sessionUpdate: "plan", entries: [{ content: text, status: "pending" }] } },
    { ask: `future/${text}` },
    { tool: "paperclip_finish", input: { summary: text, verification: [{ command: text, status: "passed" }] } },
  ];
  const ran = await world.bulldog([
    "run",
    text,
    ...world.agent([[...steps, FINISH]]),
    "--check",
    `cat file*; exit 1`,
    "--attempts",
    "1",
  ]);
  const key = ran.stdout.split(" ")[0];
  const log = (await world.bulldog(["logs", key, "--json"])).stdout;
  const commands = [
    ["ls"],
    ["ls", "--json"],
    ["show", key],
    ["logs", key],
    ["events", key],
    ["diff", key, "--json"],
    ["show", text],
    [text],
    ["replay", "-"],
    ["merge", key, "--force"],
  ];
  const outputs = [ran, ...(await Promise.all(commands.map((args) => world.bulldog(args, { input: log }))))];
  const all = [log, ...outputs.map(({ stdout, stderr }) => stdout + stderr), world.git("log", "--all")];
  expect(all.filter((output) => output === "" || DRIVES_TERMINAL.test(output))).toEqual([]);
  expect(ran.stdout).toMatch(/before.*after/);
  expect(textOf(await world.events(key))).toContain("native_runtime_request_unsupported");
});
