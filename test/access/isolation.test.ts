// These walk the route table, so a new route is either covered or fails here.
import { describe, expect, test } from "vitest";
import { ROUTES } from "../../src/server/api/app.ts";
import { createCompany } from "../../src/store/company/companies.ts";
import { COMMIT, ENGINES, sampleSpec } from "../support/databases.ts";
import { Desk } from "../support/desk.ts";
import { startReceiver } from "../support/receiver.ts";
import { dump, fillHistory, replicaOf, tokenFor } from "./support.ts";

const issue = (spec) => ({ spec: sampleSpec(spec), variables: {} });
const profile = { name: "night", agent: sampleSpec().agent };

/** A valid query or body for each route that needs one. */
const INPUTS = {
  "get /issues/:id/document": "?key=plan",
  "get /issues/:id/deliverable": "?deliverableId=none",
  "get /objects": "?storeId=00",
  "post /objects": { storeId: "00", chunk: { parcel: crypto.randomUUID(), n: 0, data: "", isLast: false } },
  "post /issues/:id/objects": { wants: [COMMIT], holdings: { commits: [], shallow: [] } },
  "post /issues": issue(),
  "post /races": { entrants: [issue(), issue()] },
  "post /issues/:id/say": { text: "Hello" },
  "post /issues/:id/answer": { requestId: "none", answers: {} },
  "post /issues/:id/status": { status: "done" },
  "post /agents": profile,
  "post /agents/:id": profile,
  "post /settings": { concurrency: 1 },
  "post /webhooks": { url: "https://hooks.example.invalid/" },
  "post /gc": { olderThanMs: 0 },
  "post /tokens": { name: "alice", scope: "viewer" },
  "post /browser-codes": { cwd: "", harnesses: [], variables: {} },
};

const nameOf = ({ method, path }) => `${method} ${path}`;
const isShut = ({ needs, localOnly }) => needs === "admin" || localOnly;
const isStream = ({ produces }) => produces === "text/event-stream";

function requestFor(route, id = "none") {
  const [path, input] = [route.path.replace(/:\w+/g, encodeURIComponent(id)), INPUTS[nameOf(route)]];
  return route.method === "get" ? [path + (input ?? "")] : [path, input ?? {}];
}

describe.each(ENGINES)("two companies on %s", (engine) => {
  async function open() {
    const desk = await Desk.open(engine);
    const { id } = await createCompany(desk.db, "other");
    const [ours, theirs] = [await tokenFor(desk, "alice"), await tokenFor(desk, "bob", "operator", id)];
    return { desk, ours, theirs, otherId: id, ...replicaOf(desk) };
  }

  test("a foreign id gets the same 404 as an unknown one, and changes nothing", async () => {
    const { desk, ours, theirs, ask, send, json } = await open();
    const { agent, asking } = await fillHistory(desk);
    const spare = await json(ours, "/tokens", { name: "spare", scope: "viewer" });
    const webhook = await json(ours, "/webhooks", { url: (await startReceiver()).url });
    const names = {
      webhooks: [webhook.id],
      issues: [asking.id, asking.key, `bulldog/${asking.key}`],
      "heartbeat-runs": [asking.run.id],
      agents: [agent.id, agent.name],
      tokens: [spare.id, spare.name],
    };
    const before = await dump(desk.db);
    const routes = ROUTES.filter((route) => route.path.includes(":") && !isShut(route));
    const refusals = new Map();
    for (const route of routes) {
      const ids = names[route.path.split("/")[1]];
      expect(ids, `Give ${nameOf(route)} something of another company's to ask for`).toBeDefined();
      for (const id of ids) {
        const unknown = id.replace(/.{3}$/, "000");
        const [foreign, absent] = [
          await ask(theirs, ...requestFor(route, id)),
          await ask(theirs, ...requestFor(route, unknown)),
        ];
        expect(foreign.http, `${nameOf(route)}: ${foreign.text}`).toBe(404);
        expect({ ...foreign, text: foreign.text.replaceAll(id, unknown) }, nameOf(route)).toEqual(absent);
        refusals.set(route, [id, foreign.text]);
      }
    }
    for (const spec of [{ after: [asking.key] }, { after: [asking.id] }, { parent: asking.id }])
      expect((await ask(theirs, "/issues", issue(spec))).http).toBe(404);
    expect(await dump(desk.db)).toEqual(before);

    // The ids are good ones: their owner gets further.
    for (const route of routes) {
      const [id, refusal] = refusals.get(route);
      const response = await send(ours, ...requestFor(route, id));
      if (response.ok) await response.body.cancel();
      else expect(await response.text(), nameOf(route)).not.toBe(refusal);
    }
  });

  test("no list or count shows another company's work, and no write touches it", async () => {
    const { desk, theirs, ask } = await open();
    const routes = ROUTES.filter((route) => !route.path.includes(":") && !isShut(route));
    const reads = routes.filter((route) => route.method === "get" && !isStream(route));
    const readAll = () =>
      Promise.all(reads.map(async (route) => [route.path, await ask(theirs, ...requestFor(route))]));
    const alone = await readAll();
    expect(alone.filter(([, { http }]) => http !== 200)).toEqual([]);
    await fillHistory(desk);
    await Promise.all([desk.issue(), desk.issue()]);
    await desk.api("/webhooks", INPUTS["post /webhooks"]);
    await desk.start();
    const parked = { company_id: desk.companyId, account: "acp", failure_json: '{"message":"Log in"}' };
    await desk.db.insertInto("parked_accounts").values(parked).execute();
    expect(await readAll()).toEqual(alone);

    // Any change of limits brings the notes on why issues wait up to date.
    await desk.api("/settings", {});
    const before = await dump(desk.db);
    for (const route of routes.filter(({ method, path }) => method === "post" && path !== "/browser-tokens")) {
      const { http, text } = await ask(theirs, ...requestFor(route));
      expect(http, `${nameOf(route)}: ${text}`).toBeLessThan(300);
    }
    const after = await dump(desk.db);
    for (const [table, rows] of Object.entries(before))
      expect(after[table], table).toEqual(expect.arrayContaining(rows));
  });

  test("the stream of issues carries a company's own, and goes on past another's", async () => {
    expect(ROUTES.filter((route) => isStream(route) && !route.path.includes(":")).map(nameOf)).toEqual([
      "get /issue-stream",
    ]);
    const { desk, theirs, send, json } = await open();
    await desk.issue();
    const stream = (await send(theirs, "/issue-stream")).body.pipeThrough(new TextDecoderStream()).getReader();
    expect((await stream.read()).value).toBe("event: issues\ndata: []\n\n");
    await desk.issue();
    const { id } = await json(theirs, "/issues", issue());
    expect(JSON.parse((await stream.read()).value.split("data: ")[1])).toMatchObject([{ id }]);
    await stream.cancel();
  });

  test("each route refuses a token whose scope does not reach it", async () => {
    const { desk, ours, theirs, ask } = await open();
    const [viewer, runner] = [await tokenFor(desk, "wall", "viewer"), await tokenFor(desk, "fleet", "runner")];
    const admitted = async (token, refusal, routes = ROUTES) => {
      const answers = await Promise.all(routes.map((route) => ask(token, ...requestFor(route))));
      return routes.filter((_, at) => answers[at].http !== refusal).map(nameOf);
    };
    expect(await admitted("", 401)).toEqual([]);
    expect(await admitted(runner, 403)).toEqual([]);
    const writes = ROUTES.filter(({ method, path }) => method === "post" || /^\/(tokens|companies)/.test(path));
    expect(await admitted(viewer, 403, writes)).toEqual([
      "post /issues/:id/objects",
      "post /browser-codes",
      "post /browser-tokens",
      "post /browser-session/end",
    ]);
    const shut = ROUTES.filter(isShut);
    expect(shut.map(({ path }) => path)).toEqual(
      expect.arrayContaining(["/companies", "/drain", "/runner/revoke", "/launches"]),
    );
    expect(await admitted(theirs, 403, shut)).toEqual([]);
    expect(
      await admitted(
        ours,
        403,
        ROUTES.filter(({ localOnly }) => localOnly),
      ),
    ).toEqual([]);
    expect((await ask(theirs, "/tokens", { name: "spy", scope: "operator", company: "default" })).http).toBe(403);
  });
});
