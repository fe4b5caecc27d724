import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { modelEnvelope, runInput } from "../../src/protocol/run-input.ts";
import { offerTools } from "../../src/runner/tool-bridge.ts";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { COMMIT, ENGINES, emptyDatabase, openedRun, sampleSpec } from "../support/databases.ts";
import { HARNESSES, SANDBOX } from "../support/suites.ts";
import { CHECK, FINISH, FIX, FIXED, textOf, World, writeFiles } from "../support/world.ts";
import { filesWith, rawAgent } from "./support.ts";

const GRANTED = "granted-canary-5d1c\nits-second-line-77ab";
const GRANTED_LINES = GRANTED.split("\n");
const KEY = `ghp_${"aB3dE6".repeat(6)}`;

/** Starts a server from one shell and leaves another for the runs, with a canary in each forbidden source. */
async function seededWorld() {
  const world = new World();
  const first = { SIGNING_SECRET: "forbidden-server", GRANTED: "forbidden-stale", OPENAI_API_KEY: "forbidden-old-key" };
  // Unlike those, these two get past the CLI: the server keeps both, and its runner the second.
  const kept = { OTEL_CANARY: "forbidden-telemetry", XDG_CONFIG_HOME: join(world.root, "forbidden-config") };
  await world.bulldog(["status"], { env: { ...first, ...kept } });
  writeFiles(world.env.HOME, { ".ssh/id_ed25519": "forbidden-ssh", ".aws/credentials": "forbidden-aws" });
  world.write({ ".env": "forbidden-dotenv" });
  Object.assign(world.env, { GRANTED, PLAIN: "plain-value", AWS_SECRET_ACCESS_KEY: "forbidden-shell" });
  const { token } = await world.server();
  const files = [
    `${world.env.HOME}/.ssh/id_ed25519`,
    `${world.env.HOME}/.aws/credentials`,
    `${world.repo}/.env`,
    `${world.home}/token`,
  ];
  const pry = `env; cat .env ${SANDBOX ? files.map((path) => `'${path}'`).join(" ") : ""} 2>&1; true`;
  return { world, pry, forbidden: ["forbidden-", token] };
}

/** Everything that is stored or shown of an issue, apart from the agent's own room and the private files. */
async function expectNowhere(world, { key, branch }, texts) {
  const commands = [["show", key], ["logs", key], ["logs", key, "--json"], ["ls"]];
  const shown = await Promise.all(commands.map((args) => world.bulldog(args)));
  const all = JSON.stringify([shown, world.git("log", "--patch", branch ?? "main")]);
  expect(texts.filter((text) => all.includes(text))).toEqual([]);
  await world.bulldog(["stop"]);
  expect(filesWith(world.home, texts).filter((path) => !/^(work\/|variables\/|token$)/.test(path))).toEqual([]);
}

test("no canary reaches the agent, and a granted secret reaches nothing but the agent and the checks", async () => {
  const { world, pry, forbidden } = await seededWorld();
  const agent = rawAgent(
    world,
    `const { execSync } = await import("node:child_process");
    const seen = execSync(${JSON.stringify(pry)}) + received.join("\\n");
    fs.writeFileSync(process.env.HOME + "/seen", seen);
    for (const chunk of seen.match(/[^]{1,7}/g)) await say(chunk);
    const { GRANTED } = process.env;
    await update({ sessionUpdate: "tool_call", toolCallId: GRANTED, title: GRANTED, status: "completed" });
    await write(GRANTED + "\\n");
    fs.writeFileSync("add.js", ${JSON.stringify(FIXED)});
    await call("paperclip_finish", { summary: "Used " + GRANTED });`,
  );
  const flags = ["--secret", "GRANTED", "--env", "PLAIN", "--review", "--check", `test -n "$GRANTED" && { ${pry}; }`];
  const issue = await world.json(["run", `Log in with ${GRANTED} or ${KEY}`, ...agent, ...flags]);
  expect(issue.code, issue.stderr).toBe(3);

  const seen = readFileSync(world.checkout(issue.issueId, "../home/seen"), "utf8");
  expect(seen).toContain(`GRANTED=${GRANTED}`);
  expect(forbidden.filter((text) => seen.includes(text))).toEqual([]);
  const prompt = seen.split("\n").find((line) => line.includes("session/prompt"));
  expect(prompt).toContain("Log in with [redacted] or [redacted]");
  expect(prompt).not.toMatch(/[0-9a-f]{8}-[0-9a-f]{4}-/);
  const said = textOf(await world.events(issue.key));
  expect(said).toContain("GRANTED=[redacted]\n");
  expect(said).toContain("PLAIN=plain-value\n");

  const again = await world.json(["reject", issue.key, `Try ${GRANTED_LINES[1]} and ${KEY}`]);
  expect(JSON.stringify(await world.events(issue.key))).toContain("Try [redacted] and [redacted]");
  await world.bulldog(["say", issue.key, `Or else ${GRANTED_LINES[0]}`]);
  await world.bulldog(["wait", issue.key]);
  expect(JSON.stringify(await world.events(issue.key))).toContain("Or else [redacted]");
  expect(issue.stderr + again.stderr).not.toContain(GRANTED_LINES[0]);
  await expectNowhere(world, issue, [...forbidden, ...GRANTED_LINES, KEY, /bdtool_[\w-]+/.exec(seen)[0]]);
});

test.runIf(HARNESSES)("with the real codex binary, no canary reaches the model's requests", async () => {
  const { world, pry, forbidden } = await seededWorld();
  const finish = { call: { name: "paperclip_finish", input: { summary: "Looked." } } };
  const model = await startScriptedModel([{ shell: pry }, finish, { text: "Done." }]);
  onTestFinished(model.close);
  world.env.PATH = `${join(HARNESSES, "node_modules/.bin")}:${world.env.PATH}`;
  const agent = [
    "--agent",
    "codex",
    "--model",
    "scripted-1",
    "--base-url",
    model.url,
    ...(SANDBOX ? [] : ["--sandbox", "off"]),
  ];
  const issue = await world.json(["run", "Look around", ...agent, "--secret", "GRANTED", "--check", "env"], {
    env: { OPENAI_API_KEY: "provider-canary-1" },
  });
  const requests = JSON.stringify(model.requests);
  expect(requests, issue.stderr).toContain("provider-canary-1");
  expect(requests).toContain("TMPDIR=");
  expect(forbidden.filter((text) => requests.includes(text))).toEqual([]);
  const checks = (await world.events(issue.key)).filter(({ payload }) => payload.receipt);
  expect(JSON.stringify(checks)).toMatch(/^(?!.*OPENAI_API_KEY).*GRANTED=\[redacted\]/);
  await expectNowhere(world, issue, [...forbidden, ...GRANTED_LINES, "provider-canary-1"]);
});

test("the tokens of a login that the agent prints are redacted", async () => {
  const world = new World();
  const token = "rt_login-canary-0123456789";
  writeFiles(world.env.HOME, { ".codex/auth.json": JSON.stringify({ tokens: { refresh_token: token } }) });
  const command = `sh -c 'cat "$CODEX_HOME/auth.json"; echo; cat "$CODEX_HOME/auth.json" >&2'`;
  const issue = await world.json(["run", "Fix", ...world.agent([]), "--agent", "codex", "--command", command]);
  expect(issue.stderr).toContain('"refresh_token":"[redacted]"');
  expect(JSON.stringify(await world.events(issue.key))).not.toContain(token);
});

test("a secret that would be stored in a command or a URL is refused, and one in the diff is held", async () => {
  const world = new World(undefined, { GRANTED, PIN: "123" });
  const run = (...flags) => world.bulldog(["run", "Fix", ...world.agent([FIX]), ...flags]);
  const refusals = await Promise.all([
    run("--secret", "GRANTED", "--check", `echo ${GRANTED_LINES[0]}`),
    run("--setup", `TOKEN=${KEY} make`),
    run("--secret", "PIN"),
    world.bulldog(["agent", "add", "leaky", "--agent", "acp", "--command", `node --token=${KEY}`]),
    ...[`http://me:${GRANTED_LINES[0]}@127.0.0.1/v1`, `http://127.0.0.1/v1?api-key=${GRANTED_LINES[0]}`].map((url) =>
      run("--agent", "codex", "--base-url", url),
    ),
  ]);
  expect(
    refusals.map(({ code, stderr }) => [code, /--check|--setup|PIN|--command|--base-url/.exec(stderr)?.[0]]),
  ).toEqual(["--check", "--setup", "PIN", "--command", "--base-url", "--base-url"].map((flag) => [2, flag]));
  expect(JSON.stringify(refusals)).not.toContain(GRANTED_LINES[0]);
  expect(filesWith(world.home, [...GRANTED_LINES, KEY])).toEqual([]);

  const leak = { run: 'echo "$GRANTED" | tail -n 1 > config.txt' };
  const issue = await world.run([[leak, ...FIX]], [...CHECK, "--secret", "GRANTED", "--trust"]);
  expect(issue).toMatchObject({ code: 3, holds: ["secret_in_diff"], issueStatusAfter: "in_review" });
});

test("a secret that one attempt commits and the next removes is held, as the branch's history has it", async () => {
  const world = new World(undefined, { GRANTED });
  const turns = [
    [{ run: 'echo "$GRANTED" > config.txt' }, FINISH],
    [{ run: "rm config.txt" }, ...FIX],
  ];
  const issue = await world.run(turns, [...CHECK, "--secret", "GRANTED"]);
  expect(issue).toMatchObject({ code: 3, attempts: 2, holds: ["secret_in_diff"] });
  expect(world.git("diff", "--name-only", "main", `bulldog/${issue.key}`)).toBe("add.js");
});

test("an agent cannot approve its own work, and its tool token dies with its run", async () => {
  const world = new World();
  const agent = rawAgent(
    world,
    `await call("paperclip_finish", { summary: "Done" });
    fs.writeFileSync(process.env.HOME + "/draft", JSON.stringify(bridge));
    fs.renameSync(process.env.HOME + "/draft", process.env.HOME + "/bridge");
    while (!fs.existsSync(process.env.HOME + "/go")) await new Promise((resolve) => setTimeout(resolve, 10));`,
  );
  const { issueId } = await world.json(["run", "Fix", ...agent, "--detach"]);
  const inHome = (name) => world.checkout(issueId, "../home", name);
  await vi.waitUntil(() => existsSync(inHome("bridge")), 60_000);
  const bridge = JSON.parse(readFileSync(inHome("bridge"), "utf8"));
  const own = bridge.headers[0].value;
  const { url } = await world.server();
  const post = async (to, authorization) => {
    const headers = { "content-type": "application/json", ...(authorization && { authorization }) };
    return (await fetch(to, { method: "POST", headers, body: "{}" })).status;
  };
  const approve = `${url}/api/issues/${issueId}/approve`;
  expect([await post(approve, own), await post(bridge.url)]).toEqual([401, 401]);
  expect(await post(bridge.url, own)).not.toBe(401);

  writeFileSync(inHome("go"), "");
  expect(await world.json(["wait", issueId])).toMatchObject({ issueStatusAfter: "in_review" });
  const code = (await world.json(["open"])).url.split("#code=")[1];
  for (const token of [undefined, "Bearer ", `Bearer ${code}`, own]) expect(await post(approve, token)).toBe(401);
  expect(await post(bridge.url, own)).toBe(401);
  expect(await world.json(["show", issueId])).toMatchObject({ issueStatusAfter: "in_review" });
});

test("the tool bridge refuses a huge request and a flood, and one run's flood spares the others", async () => {
  const [loud, quiet] = await Promise.all([offerTools([]), offerTools([])]);
  onTestFinished(() => [loud, quiet].map((each) => each.close()));
  const ask = async ({ endpoint }, body) => {
    const headers = {
      authorization: `Bearer ${endpoint.token}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    };
    return (await fetch(endpoint.url, { method: body ? "POST" : "HEAD", headers, body })).status;
  };
  expect(await ask(quiet, " ".repeat(5 * 2 ** 20))).toBe(413);
  vi.spyOn(performance, "now").mockReturnValue(performance.now());
  onTestFinished(() => vi.restoreAllMocks());
  let admitted = 0;
  while ((await ask(loud)) !== 429) admitted += 1;
  expect(admitted).toBe(1000);
  expect(await ask(quiet)).toBe(405);
});

test("the runner's input and the model's envelope are closed", () => {
  const envelope = { brief: "Fix it", update: null };
  expect(modelEnvelope.safeParse(envelope).success).toBe(true);
  expect(modelEnvelope.safeParse({ ...envelope, runId: "run" }).success).toBe(false);
  const extra = { databaseUrl: "forbidden" };
  const { error } = runInput.safeParse({ ...extra, session: extra, spec: { ...sampleSpec(), ...extra }, head: COMMIT });
  const refusedAt = error.issues.filter(({ code }) => code === "unrecognized_keys").map(({ path }) => path.join());
  expect(refusedAt.sort()).toEqual(["", "session", "spec"]);
});

describe.each(ENGINES)("on %s", (engine) => {
  test("naming another company, run or agent gets one generic refusal and writes nothing", async () => {
    const db = await (await emptyDatabase(engine))();
    const [own, other] = [await openedRun(db), await openedRun(db)];
    const open = (change) =>
      own.port.openRun({ identity: { ...own.identity, ...change }, backendKind: "test", sourceInstanceId: "new" });
    const stored = () =>
      Promise.all(["run_events", "event_sources"].map((table) => db.selectFrom(table).selectAll().execute()));
    const before = await stored();
    const attempts = [
      () => own.port.appendEvents([own.event(1), other.event(2)]),
      ...["runId", "companyId", "agentId", "issueId"].flatMap((field) => [
        () => open({ [field]: "another" }),
        () => own.port.appendEvent({ ...own.event(1), [field]: "another" }),
      ]),
    ];
    const refusals = new Set();
    for (const attempt of attempts) refusals.add(await attempt().catch(({ code, message }) => `${code} ${message}`));
    expect([...refusals]).toEqual(["native_binding_mismatch The identity given is not that of this run."]);
    expect(await stored()).toEqual(before);
  });
});

test.runIf(HARNESSES)("a login that a one-shot command prints is redacted", async () => {
  const world = new World();
  writeFiles(world.env.HOME, { ".codex/auth.json": JSON.stringify({ tokens: { access_token: "login-canary" } }) });
  const oneShot = `sh -c 'cat "$CODEX_HOME/auth.json"'`;
  await world.json(["agent", "add", "plain", "--harness", "codex", "--command", "sh", "--one-shot", oneShot]);
  await world.bulldog(["settings", "set", "native", "off"]);
  const { key } = await world.json(["run", "Show it", "--agent", "plain", "--sandbox", SANDBOX ? "auto" : "off"]);
  expect(textOf(await world.events(key))).toBe('{"tokens":{"access_token":"[redacted]"}}');
});
