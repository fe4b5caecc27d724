// Every route of the OpenAPI document.
import { randomUUID } from "node:crypto";
import { QUESTION, TERMS } from "./commands.mjs";
import { FINISH } from "./store.mjs";

/** Gives a function that times a route such as `POST /issues/{id}/say`, up to its last byte or the text `until`. */
export function routeTimer({ url, token }, sheet, suffix = "") {
  return (name, { id, requestId, query = "", body = {}, until, bearer = token } = {}) =>
    sheet.time(name + suffix, async () => {
      const [method, path] = name.split(",")[0].split(" ");
      const response = await fetch(`${url}/api${path.replace("{id}", id).replace("{requestId}", requestId)}?${query}`, {
        method,
        headers: { authorization: `Bearer ${bearer}`, "content-type": "application/json" },
        body: method === "POST" ? JSON.stringify(body) : undefined,
      });
      if (!response.ok) throw new Error(`${name} answered ${response.status}: ${await response.text()}`);
      if (response.headers.get("content-type").includes("json")) return response.json();
      let last = Buffer.alloc(0);
      for await (const chunk of response.body) {
        last = Buffer.concat([last.subarray(-100), chunk]);
        if (until && last.includes(until)) break;
      }
    });
}

export async function listRoutes(route) {
  const { paths } = await route("GET /openapi.json");
  return Object.entries(paths).flatMap(([path, item]) =>
    Object.keys(item).map((verb) => `${verb.toUpperCase()} ${path}`),
  );
}

const GENERAL = `status companies tokens issues environments observations settings agents budgets usage runners
  heartbeat-runs webhooks webhook-deliveries browser-session`.split(/\s+/);
const OF_ISSUE = `events requests notes completion-contracts completion-contracts/current status-decisions
  attention-requests activity diff`.split(/\s+/);

export async function readingRoutes({ issues, size }, route) {
  for (const path of GENERAL) await route(`GET /${path}`);
  await route("GET /issues, 10,000", { query: "limit=10000" });
  await route("GET /issue-stream", { until: `Task number ${size.issues / 2 - 1}"` });
  for (const [kind, { issueId: id, runId }] of Object.entries(issues)) {
    for (const path of ["", ...OF_ISSUE.map((each) => `/${each}`)])
      await route(`GET /issues/{id}${path}, ${kind}`, { id });
    for (const path of ["", "/events", "/finalization"])
      await route(`GET /heartbeat-runs/{id}${path}, ${kind}`, { id: runId });
    await route(`GET /issues/{id}/stream, ${kind}`, { id, until: "event: issue\n" });
  }
  const id = issues["many notes"].issueId;
  const { deliverables } = await route("GET /issues/{id}/notes, many notes", { id });
  await route("GET /issues/{id}/document", { id, query: "key=plan" });
  await route("GET /issues/{id}/deliverable", { id, query: `deliverableId=${deliverables[0].id}` });
}

async function issueRoutes({ json, agent, client, env }, route) {
  const api = await client();
  const run = async (turns, ...flags) => (await json("run", "Task", ...agent(turns), ...flags)).issueId;
  const post = async (action, id, body) => {
    await route(`POST /issues/{id}/${action}`, { id, body });
    await json("wait", id);
  };
  const reviewed = await run([[FINISH], [FINISH], [FINISH], [FINISH]], "--review");
  await post("reject", reviewed, { message: "Once more", variables: env });
  await post("completion-contracts", reviewed, TERMS);
  for (const action of ["reassess", "approve", "relaunch", "approve"]) await post(action, reviewed);
  await post("retry", reviewed, { variables: env });
  const asking = await run([[QUESTION], [FINISH]], "--trust");
  const [{ id: requestId, input }] = await route("GET /issues/{id}/requests", { id: asking });
  const [{ id: question, options }] = input.questions;
  await post("answer", asking, { requestId, answers: { [question]: { selectedOptionIds: [options[0].id] } } });
  const attentionRequests = [{ summary: "Which one?", requestedCapability: "subjective_decision" }];
  const stuck = await run(
    [
      [
        {
          tool: "paperclip_finish",
          input: { summary: "Asked.", reportedWorkDisposition: "needs_review", attentionRequests },
        },
      ],
    ],
    "--review",
  );
  const { items } = await route("GET /issues/{id}/attention-requests", { id: stuck });
  await route("GET /issues/{id}/attention-requests/{requestId}", { id: stuck, requestId: items[0].id });
  const id = await run([[{ waitFor: "go" }], [{ waitFor: "go" }]], "--trust", "--detach");
  for (const action of ["say", "interrupt"])
    await route(`POST /issues/{id}/${action}`, { id, body: { text: "Go on" } });
  await post("cancel", id);
  await route("POST /issues/{id}/status", { id, body: { status: "backlog" } });
  const body = { spec: (await api.getIssue(reviewed)).spec, variables: env };
  await json("wait", (await route("POST /issues", { body })).id);
  const { entrants } = await route("POST /races", { body: { entrants: [body, body] } });
  for (const entrant of entrants) await json("wait", entrant.id);
  await route("GET /issues/{id}/race", { id: entrants[0].id });
}

async function keepingRoutes({ receiver }, route) {
  const profile = { name: "day", agent: { harness: "codex", command: ["codex"] } };
  await route("POST /agents", { body: profile });
  for (const verb of ["GET", "POST"]) await route(`${verb} /agents/{id}`, { id: "day", body: profile });
  for (const verb of ["pause", "resume", "remove"]) await route(`POST /agents/{id}/${verb}`, { id: "day" });
  await route("POST /settings", { body: { concurrency: 4 } });
  await route("POST /environments", { body: { name: "box", kind: "ssh", config: { url: "ssh://box.invalid" } } });
  await route("POST /environments/remove", { body: { on: "box" } });
  await route("POST /environments/probe", { body: { on: "local", variables: {} } });
  await route("POST /companies", { body: { name: "other" } });
  await route("POST /tokens", { body: { name: "viewer", scope: "viewer" } });
  await route("POST /tokens/{id}/revoke", { id: "viewer" });
  const { id } = await route("POST /webhooks", { body: { url: receiver } });
  for (const verb of ["test", "retry", "remove"]) await route(`POST /webhooks/{id}/${verb}`, { id });
}

async function browserRoutes({ json, agent, repo, env, issues }, route) {
  const { code } = await route("POST /browser-codes", { body: { cwd: repo, harnesses: [], variables: env } });
  const { token: bearer } = await route("POST /browser-tokens", { bearer: code });
  const body = { task: "Task", repository: repo, agent: "acp", command: agent([[FINISH]]).at(-1), review: true };
  for (const name of ["POST /launches", "POST /launches/demo"])
    await json("wait", (await route(name, { bearer, body })).key);
  const [{ name }] = await route("GET /scenarios", { bearer });
  await route("POST /scenarios", { bearer, body: { name } });
  await route("POST /issues/{id}/merge", { bearer, id: issues["many files"].issueId, body: { force: true } });
  await route("POST /browser-session/end", { bearer });
}

/** Fetches the objects of the issue with many files, and sends them back. */
async function objectRoutes({ client, issues }, route) {
  const [api, { issueId: id, commit }] = [await client(), issues["many files"]];
  const { storeId } = (await api.getIssue(id)).spec.workspace;
  const body = { wants: [commit], holdings: { commits: [], shallow: [] } };
  await route("GET /objects", { query: `storeId=${storeId}` });
  await route("POST /issues/{id}/objects", { id, body });
  const pieces = [];
  for await (const piece of await api.getParcel(id, body)) pieces.push(piece);
  const chunk = { parcel: randomUUID(), n: 0, data: Buffer.concat(pieces).toString("base64"), isLast: true };
  await route("POST /objects", { body: { storeId, chunk } });
}

export async function localRoutes(store, route) {
  for (const part of [readingRoutes, keepingRoutes, objectRoutes, issueRoutes, browserRoutes]) await part(store, route);
}
