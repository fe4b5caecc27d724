import { readFileSync } from "node:fs";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { callWebhook } from "../../src/server/people/webhooks.ts";
import { Reconciler } from "../../src/server/reconciler.ts";
import { createCompany } from "../../src/store/company/companies.ts";
import { createToken } from "../../src/store/company/tokens.ts";
import { noteDelays } from "../../src/store/dispatch/queue.ts";
import { parkIssuesAt } from "../../src/store/fleet/environments.ts";
import { ENGINES } from "../support/databases.ts";
import { asks, completionOf, Desk, HOUR, proofOf, reportOf } from "../support/desk.ts";
import { startReceiver } from "../support/receiver.ts";
import { FULL, POSTGRES } from "../support/suites.ts";
import { FIX, World } from "../support/world.ts";

async function hooked(engine, ...answers) {
  const [desk, receiver] = [await Desk.open(engine), await startReceiver(...answers)];
  const { id } = await desk.api("/webhooks", { url: `${receiver.url}/hook` });
  const heard = async () => {
    await desk.reconcile();
    return receiver.requests.map(({ body }) => JSON.parse(body));
  };
  const ledger = async () => Object.values(await desk.api("/webhook-deliveries")).slice(0, -1);
  return { desk, receiver, id, heard, ledger };
}

const failing = (code) => ({ turn: "failed", run: "failed", failure: { code, message: "Said in /srv/private/place" } });
const PERMISSION = {
  ...{ schema: "paperclip.runtime_request.v1", requestKind: "runtime", requestId: "r1", type: "permission" },
  ...{ status: "pending", prompt: "Run it?", choices: [{ key: "allow", label: "Allow" }] },
};
const finish = (desk) => desk.issue().then(() => desk.play());

/** Each case: the spec, what happens, and then the event, its reason and its command. */
const CASES = {
  done: [{}, (desk) => desk.play(), "issue.done", null, /^bulldog (merge|show) KEY$/],
  cancelled: [{}, (desk, id) => desk.act(id, "cancel"), "issue.cancelled", null, /^bulldog show KEY$/],
  review: [
    { contract: { reviewer: "release team" } },
    (desk) => desk.play(),
    "issue.needs_person",
    "review",
    /^bulldog approve KEY --as 'release team'$/,
  ],
  blocker: [{}, (desk) => desk.play(reportOf("blocked")), "issue.needs_person", "blocker", /^bulldog retry KEY "/],
  question: [
    {},
    (desk) => desk.play(reportOf("yielded", { attentionRequests: [asks("subjective_decision", "Red or blue?")] })),
    ...["issue.needs_person", "question", /^bulldog answer KEY --request \w{8} "TEXT"$/],
  ],
  permission: [
    {},
    async (desk) =>
      desk.emit(await desk.start(), { eventType: "runtime_request.created", payload: { request: PERMISSION } }),
    ...["issue.needs_person", "permission", /^bulldog answer KEY --request \w{8} CHOICE$/],
  ],
  login: [
    {},
    (desk) => desk.play(null, failing("provider_login")).then(() => noteDelays(desk.db)),
    ...["issue.needs_person", "login", /^bulldog retry KEY$/],
  ],
  environment: [
    {},
    (desk) => parkIssuesAt(desk.db, "", "No key in /srv/ssh/known_hosts"),
    ...["issue.needs_person", "stopped", /^bulldog retry KEY$/],
  ],
  budget: [{}, (desk) => desk.play(null, failing("token_budget_spent")), "issue.needs_person", "budget", /retry KEY$/],
  crash: [{}, (desk) => desk.play(null, failing("variable_missing")), "issue.failed", "variable_missing", /retry KEY$/],
  "no attempt left": [
    { limits: { attempts: 1 } },
    (desk) => desk.play(reportOf(), { proof: proofOf("failed") }),
    ...["issue.failed", "recovery", /^bulldog retry KEY$/],
  ],
};

test.each(Object.keys(CASES))("%s is told once, with its command and no path", async (name) => {
  const [spec, happen, type, reason, command] = CASES[name];
  const { desk, heard } = await hooked("sqlite");
  const id = await desk.issue({ task: "Fix /home/me/app/a.js and src/b/c.js", ...spec });
  await happen(desk, id);
  const { key } = await desk.view(id);
  const events = await heard();
  expect(events).toMatchObject([{ type, data: { issueId: id, key, reason, title: "Fix [path] and src/b/c.js" } }]);
  expect(events[0].data.command.replace(key, "KEY")).toMatch(command);
  expect(JSON.stringify(events)).not.toContain("/srv");
});

describe.each(ENGINES)("on %s", (engine) => {
  test("a notice is committed with its decision, or neither is", async () => {
    const { desk, heard } = await hooked(engine);
    const id = await desk.issue();
    const repair = await desk.refuse("INSERT", "webhook_effects");
    expect((await desk.act(id, "cancel")).http).toBe(500);
    expect((await desk.view(id)).status).toBe("todo");
    await repair();
    await desk.act(id, "cancel");
    await desk.restart();
    expect(await heard()).toMatchObject([{ type: "issue.cancelled" }]);
  });

  test("retries keep their id, follow no redirect, end, and can be asked for again", async () => {
    const { desk, receiver, id, heard, ledger } = await hooked(
      engine,
      [307, { location: "/other" }],
      ...Array(9).fill([500]),
    );
    await finish(desk);
    expect(await heard()).toHaveLength(1);
    expect(await ledger()).toMatchObject([{ state: "pending", error: "The receiver answered 307." }]);
    expect(await new Reconciler(desk.context).pass()).toBe(true);
    for (const ms of [6000, 70_000, 340_000]) await (desk.advance(ms) ?? heard());
    expect(await ledger()).toMatchObject([{ state: "pending", attempts: 4 }]);
    expect(await new Reconciler(desk.context).pass()).toBe(false);
    for (let day = 0; day < 10; day++) await heard().then(() => desk.advance(24 * HOUR));
    expect(await ledger()).toMatchObject([{ state: "failed", attempts: 10 }]);
    expect(await new Reconciler(desk.context).pass()).toBe(false);
    expect(await desk.api(`/webhooks/${id}/retry`, {})).toMatchObject({ queued: 1 });
    expect(await heard()).toHaveLength(11);
    expect(new Set(receiver.requests.map(({ path, headers, body }) => path + headers["webhook-id"] + body)).size).toBe(
      1,
    );
    expect(await ledger()).toMatchObject([{ state: "delivered", error: null }]);
    await desk.api("/gc", { olderThanMs: 0 });
    expect(await ledger()).toEqual([]);
  });

  test("Retry-After holds the whole address, and 410 switches it off until a retry", async () => {
    const { desk, id, heard, ledger } = await hooked(engine, [503, { "retry-after": "3600" }], [410]);
    await finish(desk);
    await heard();
    await finish(desk);
    desk.advance(HOUR - 60_000);
    expect(await heard()).toHaveLength(1);
    desk.advance(60_000);
    expect(await heard()).toHaveLength(2);
    await finish(desk);
    expect(await heard()).toHaveLength(2);
    expect(await ledger()).toMatchObject(Array(3).fill({ state: "failed" }));
    expect((await desk.api("/webhooks"))[0].state).toBe("gone");
    await desk.api(`/webhooks/${id}/retry`, {});
    expect(await heard()).toHaveLength(5);
  });

  test("servers that race send each notice once", async () => {
    const { desk, heard } = await hooked(engine);
    for (let n = 0; n < 6; n++) await desk.act(await desk.issue(), "cancel");
    const connect = async () => (engine === "sqlite" ? desk.db : desk.connect());
    await Promise.all([1, 2, 3].map(async () => desk.reconcile({ ...desk.context, db: await connect() })));
    const keys = (await heard()).map(({ data }) => data.key);
    expect([keys.length, new Set(keys).size]).toEqual([6, 6]);
  });
});

test("a receiver that hangs holds up no run and no other address, which gets only what it chose", async () => {
  const { desk, receiver } = await hooked("sqlite", "hang");
  const other = await startReceiver();
  await desk.api("/webhooks", { url: other.url, events: ["issue.done"] });
  await desk.act(await desk.issue(), "cancel");
  const reconciler = new Reconciler(desk.context);
  await reconciler.pass();
  await desk.issue();
  await desk.call(await desk.start(), "completeRun", completionOf(reportOf()));
  await expect.poll(() => reconciler.pass().then(() => other.requests.length)).toBe(1);
  expect(JSON.parse(other.requests[0].body).type).toBe("issue.done");
  expect(receiver.requests).toHaveLength(1);
  receiver.close();
  await reconciler.settled();
});

test("a team server calls loopback for its own operator alone", async () => {
  const { desk, receiver } = await hooked("sqlite");
  const call = (company_id, url) =>
    callWebhook(
      { ...desk.context, isTeam: true },
      { url, secret: "whsec_AAAA", company_id },
      { id: "msg", body_json: "{}" },
    );
  for (const url of [receiver.url, `http://localhost:${receiver.port}`])
    expect((await call("another company", url)).error).toMatch(/^\D*only public addresses\D*$/);
  expect(receiver.requests).toEqual([]);
  expect((await call(desk.companyId, receiver.url)).error).toBeNull();
});

test("a viewer can neither set nor read an address, and another company hears and finds nothing", async () => {
  const { desk, id, heard } = await hooked("sqlite");
  const other = await startReceiver();
  const ask = async (companyId, scope, path, body) => {
    const { token } = await createToken(desk.db, companyId, { name: crypto.randomUUID(), scope });
    const headers = { host: "localhost", authorization: `Bearer ${token}`, "content-type": "application/json" };
    const init = { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) };
    return (await desk.app.request(`/api${path}`, init)).status;
  };
  for (const [path, body] of [["/webhooks", { url: other.url }], ["/webhooks"], ["/webhook-deliveries"]])
    expect(await ask(desk.companyId, "viewer", path, body)).toBe(403);
  const company = await createCompany(desk.db, "other");
  expect(await ask(company.id, "operator", "/webhooks", { url: other.url })).toBe(201);
  for (const action of ["test", "retry", "remove"])
    expect(await ask(company.id, "operator", `/webhooks/${id}/${action}`, {})).toBe(404);
  await finish(desk);
  expect([(await heard()).length, other.requests.length]).toEqual([1, 0]);
});

test.runIf(FULL)("an attempt ends after 15 seconds without an answer", async () => {
  const { desk, id } = await hooked("sqlite", "hang");
  expect((await desk.api(`/webhooks/${id}/test`, {})).error).toBe("No answer came within 15 s.");
});

test("the manual's example: add, test and hear, with signatures that the official library accepts", async () => {
  const [world, receiver] = [new World(), await startReceiver()];
  const page = readFileSync(new URL("../../docs/webhooks.md", import.meta.url), "utf8");
  const refused = await world.bulldog(["webhook", "add", "ftp://127.0.0.1"]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("https://") });
  const { id, secret } = await world.json(["webhook", "add", `${receiver.url}/hook?key=hidden`]);
  expect((await world.bulldog(["webhook", "test", id])).code).toBe(0);
  const { key } = await world.run([FIX]);
  await expect.poll(() => receiver.requests.length).toBe(2);
  const [tried, done] = receiver.requests.map(({ body, headers }) => new Webhook(secret).verify(body, headers));
  expect(tried.type).toBe("webhook.test");
  const shown = JSON.parse(/```json\n(.*?)```/s.exec(page)[1].replaceAll("k3f9x2", key));
  expect(done).toEqual({ ...shown, timestamp: done.timestamp, data: { ...shown.data, issueId: done.data.issueId } });
  const { stdout } = await world.bulldog(["webhook", "ls", "--json"]);
  expect(stdout).toContain(`${receiver.url}/hook`);
  expect(stdout).not.toMatch(/whsec_|hidden/);
  await world.bulldog(["webhook", "rm", id]);
  expect((await world.bulldog(["webhook", "test", id])).code).toBe(2);
});

test.runIf(POSTGRES)("a local server stays up for a delivery, and after a kill the next one sends it", async () => {
  const [world, receiver] = [new World(undefined, { BULLDOG_IDLE_SECONDS: "1" }), await startReceiver([500])];
  await world.json(["webhook", "add", receiver.url]);
  await world.run([FIX]);
  await expect
    .poll(async () => (await world.bulldog(["webhook", "deliveries", "--failed"])).stdout)
    .toContain("answered 500");
  process.kill((await world.json(["status"])).serverPid, "SIGKILL");
  await world.json(["ls"]);
  await expect.poll(() => receiver.requests.length, { timeout: 20_000 }).toBe(2);
  expect(receiver.requests[1].headers["webhook-id"]).toBe(receiver.requests[0].headers["webhook-id"]);
});

test("a race's entrant is not told of as delegated", async () => {
  const { desk, heard } = await hooked("sqlite");
  const entrant = { spec: (await desk.view(await desk.issue())).spec, variables: {} };
  const { entrants } = await desk.api("/races", { entrants: [entrant, entrant] });
  await desk.act(entrants[1].id, "cancel");
  expect(await heard()).toMatchObject([{ data: { issueId: entrants[1].id, delegated: false } }]);
});
