import { readdirSync, readFileSync, statSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { expect, it } from "vitest";
import { BulldogClient, isSettled } from "../../src/client/index.ts";
import { openSqlite } from "../../src/host/sqlite.ts";
import { SANDBOX } from "../support/suites.ts";
import { FINISH, FIX, World } from "../support/world.ts";

async function signIn(world, options) {
  const { origin: url, hash } = new URL((await world.json(["open"], options)).url);
  const holder = new BulldogClient({ url, token: hash.slice("#code=".length) });
  await expect(holder.listIssues()).rejects.toMatchObject({ code: "unauthorized" });
  const { token } = await holder.exchangeCode();
  await expect(holder.exchangeCode()).rejects.toMatchObject({ code: "unauthorized" });
  return { url, token, client: new BulldogClient({ url, token }) };
}

it("lets a browser in once, for a while, and only from the console's own origin", async () => {
  const world = new World();
  const { url, token, client } = await signIn(world, { env: { UNRELATED: "not lent" } });
  const authorization = `Bearer ${token}`;
  const statusOf = (path, headers) =>
    new Promise((resolve) =>
      get(url, { path, headers: { authorization, ...headers } }, (reply) => resolve(reply.resume().statusCode)),
    );
  expect(await statusOf("/api/issues", { origin: url })).toBe(200);
  for (const headers of [{ host: "rebound.invalid" }, { origin: "http://127.0.0.1:1" }, { origin: "null" }])
    expect([await statusOf("/api/issues", headers), await statusOf("/", headers)]).toEqual([403, 403]);
  const form = await fetch(`${url}/api/launches/demo`, { method: "POST", headers: { authorization }, body: "{}" });
  expect(form.status).toBe(415);
  await expect(client.exchangeCode()).rejects.toMatchObject({ code: "unauthorized" });
  await expect(client.createBrowserCode({ cwd: "/", harnesses: [], variables: {} })).rejects.toMatchObject({
    code: "forbidden",
  });

  const page = await fetch(`${url}/assets/..%2F..%2Fcli.cjs`);
  expect(await page.text()).toContain("<title>Bulldog</title>");
  expect(page.headers.get("content-security-policy")).toMatch(
    /^default-src 'none';(?!.*unsafe).*frame-ancestors 'none'/,
  );

  const folder = join(world.home, "browsers");
  const [file] = readdirSync(folder).map((name) => join(folder, name));
  const stored = readFileSync(file, "utf8");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  for (const secret of [token, "not lent"]) expect(file + stored).not.toContain(secret);
  const db = openSqlite(join(world.home, "bulldog.db"));
  db.prepare("UPDATE browser_sessions SET expires_at = ?").run([new Date(Date.now() - 1).toISOString()]);
  db.close();
  expect(await statusOf("/api/issues")).toBe(401);
  expect(readdirSync(folder)).toEqual([]);
});

it("makes an issue from a form, streams its row, and pages its events back across runs", async () => {
  const world = new World();
  const { url, token, client } = await signIn(world);
  const form = {
    task: "--help me add",
    repository: world.repo,
    agent: "acp",
    command: world.agent([[FINISH], FIX])[3],
    sandbox: SANDBOX ? "" : "off",
  };
  await expect(client.launch({ ...form, repository: world.env.HOME })).rejects.toThrow("not in a git working tree");
  await expect(client.launch({ ...form, attempts: "--trust" })).rejects.toThrow("--attempts: Expected a whole number");
  expect(await client.listIssues()).toEqual([]);

  world.write({ "unsaved.txt": "" });
  const { key, notes } = await client.launch({ ...form, checks: ["node test/add.test.js", ""] });
  expect(notes).toEqual([expect.stringContaining("unsaved.txt")]);
  for await (const { issues } of client.followIssues()) if (isSettled(issues[0])) break;
  expect(await client.getIssue(key)).toMatchObject({ title: form.task, basis: "verified", runs: { length: 2 } });

  const events = [];
  for (let before = ""; before !== null; ) {
    const query = `limit=7${before && `&before=${before}`}`;
    const reply = await fetch(`${url}/api/issues/${key}/events?${query}`, {
      headers: { authorization: `Bearer ${token}` },
    });
    const page = await reply.json();
    events.unshift(...page.events);
    before = page.earlier;
  }
  expect(events).toEqual(await world.events(key));

  // The local runner's lease is renewed once a minute, and it is not away in between.
  const db = openSqlite(join(world.home, "bulldog.db"));
  db.prepare("UPDATE runners SET seen_at = ?").run([new Date(Date.now() - 30_000).toISOString()]);
  db.close();
  expect(await client.listRunners()).toMatchObject([{ state: "ready" }]);

  await client.endBrowserSession();
  await expect(client.merge(key)).rejects.toMatchObject({ code: "unauthorized" });
});
