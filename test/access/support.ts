import { sql } from "kysely";
import { createApp } from "../../src/server/api/app.ts";
import { createToken } from "../../src/store/company/tokens.ts";
import { countWork } from "../../src/store/runs/runs.ts";
import { sampleSpec } from "../support/databases.ts";
import { asks, proofOf, reportOf } from "../support/desk.ts";

/** A team server's API on a desk's database. Each is a replica of its own. */
export function replicaOf({ context, companyId }, more = {}) {
  const status = (id) => countWork(context.db, id);
  const app = createApp({ ...context, companyId, isTeam: true, status, ...more });
  const send = (token, path, body, headers = {}) =>
    app.request(`/api${path}`, {
      headers: { host: "localhost", authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
  const ask = async (...request) => {
    const response = await send(...request);
    return { http: response.status, text: (await response.text()).replace(/"asOf":"[^"]+"/, '"asOf":""') };
  };
  return { send, ask, json: async (...request) => JSON.parse((await ask(...request)).text) };
}

export const tokenFor = async ({ db, companyId }, name, scope = "operator", company = companyId) =>
  (await createToken(db, company, { name, scope })).token;

/** Gives the default company something of every kind, with no work left live. */
export async function fillHistory(desk) {
  const agent = await desk.api("/agents", { name: "night", agent: sampleSpec().agent });
  await desk.api("/settings", { concurrency: 7, dailyTokens: 123_456 });
  await desk.issue({ task: "Keep \u0000, \ud800, \\u0000 and 😀" });
  const done = await desk.play();
  await desk.issue({ review: true, after: [done.key] });
  await desk.reconcile();
  const reviewed = await desk.play();
  await desk.api(`/issues/${reviewed.id}/completion-contracts`, { objective: "Fix it well" });
  await desk.issue();
  const attentionRequests = [asks("human_decision", "Which one?")];
  const asking = await desk.play(reportOf("needs_review", { attentionRequests }), { proof: proofOf() });
  return { agent, done, reviewed, asking };
}

/** Every row of every table, as text in a fixed order. */
export async function dump(db) {
  const { rows } = await sql`SELECT current_schema() AS name`.execute(db).catch(() => ({ rows: [] }));
  const names = rows[0]
    ? sql`SELECT tablename AS name FROM pg_tables WHERE schemaname = ${rows[0].name}`
    : sql`SELECT name FROM sqlite_schema WHERE type = 'table'`;
  const tables = {};
  for (const { name } of (await names.execute(db)).rows)
    tables[name] = (await db.selectFrom(name).selectAll().execute()).map((row) => JSON.stringify(row)).sort();
  return tables;
}
