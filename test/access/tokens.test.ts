import { describe, expect, test } from "vitest";
import { resolveExposure } from "../../src/server/listen.ts";
import { ENGINES } from "../support/databases.ts";
import { Desk } from "../support/desk.ts";
import { dump, replicaOf, tokenFor } from "./support.ts";

const SHELL = { cwd: "/", harnesses: [], variables: { KEY: "a value to keep" } };

describe.each(ENGINES)("on %s", (engine) => {
  test("a code works once on any replica, and a revoked token takes its streams and browsers with it", async () => {
    const desk = await Desk.open(engine);
    const first = replicaOf(desk);
    await desk.restart();
    const second = replicaOf(desk);
    const admin = await tokenFor(desk, "admin");
    const { token } = await first.json(admin, "/tokens", { name: "alice", scope: "operator" });
    const { code } = await first.json(token, "/browser-codes", SHELL);
    const exchanges = await Promise.all([second, first, second].map(({ json }) => json(code, "/browser-tokens", {})));
    const [browser, ...others] = exchanges.flatMap((each) => each.token ?? []);
    expect(others).toEqual([]);
    expect(await first.json(browser, "/browser-session")).toMatchObject({ name: "alice", errands: false, cwd: "" });
    expect((await first.ask(browser, "/tokens", { name: "forever", scope: "operator" })).http).toBe(403);
    const stored = JSON.stringify(await dump(desk.db));
    for (const secret of [token, code, browser, SHELL.variables.KEY]) expect(stored).not.toContain(secret);

    const id = await desk.issue();
    const streams = [await second.send(token, "/issue-stream"), await second.send(browser, `/issues/${id}/stream`)];
    const ended = Promise.all(streams.map((each) => each.text()));
    expect(await first.json(admin, "/tokens/alice/revoke", {})).toMatchObject({ revokedAt: expect.any(String) });
    expect(await ended).toEqual([expect.stringContaining(id), expect.stringContaining(id)]);
    for (const each of [token, browser]) expect((await second.ask(each, "/issues")).http).toBe(401);
    expect((await first.ask(admin, "/tokens", { name: "alice", scope: "viewer" })).http).toBe(201);
    expect((await first.ask(admin, "/tokens", { name: "alice", scope: "viewer" })).http).toBe(409);
  });
});

test("who spoke or judged is the token's name, whatever the request says", async () => {
  const desk = await Desk.open();
  const { json } = replicaOf(desk);
  const [alice, bob] = [await tokenFor(desk, "alice"), await tokenFor(desk, "bob")];
  const id = await desk.issue({ review: true, contract: { reviewer: "alice" } });
  expect(await json(bob, `/issues/${id}/say`, { text: "Hi" })).toMatchObject({ message: { text: "bob wrote:\nHi" } });
  await desk.db.updateTable("messages").set({ delivery: "prompted" }).execute();
  expect(await desk.play()).toMatchObject({ status: "in_review" });
  expect(await json(bob, `/issues/${id}/approve`, { by: "alice" })).toMatchObject({ code: "forbidden" });
  expect(await json(bob, `/issues/${id}/approve`, {})).toMatchObject({ code: "wrong_state" });
  expect(await json(alice, `/issues/${id}/approve`, {})).toMatchObject({ status: "done" });
  const { items } = await json(bob, `/issues/${id}/activity`);
  expect(items.filter(({ action }) => action === "person.acted")).toMatchObject([
    { detail: { action: "approve", by: "alice" } },
  ]);
});

test("the server answers as its public URL or on loopback, and a probe at any address", async () => {
  const desk = await Desk.open();
  const publicUrl = "https://bulldog.example.com";
  const { ask } = replicaOf(desk, { publicUrl });
  const token = await tokenFor(desk, "alice");
  const host = "bulldog.example.com";
  for (const [http, headers] of [
    [200, { host, origin: publicUrl, "x-forwarded-proto": "https" }],
    [200, { host: "Bulldog.example.com:443" }],
    [200, { host: "localhost:8080", origin: "http://localhost:8080" }],
    [403, { host: "10.1.2.3:7433" }],
    [403, { host: `${host}.invalid` }],
    [403, { host, origin: `http://${host}` }],
    [403, { host, origin: `https://${host}:8443` }],
    [403, { host, "x-forwarded-proto": "http" }],
    [400, { host, "bulldog-version": "99.0.0" }],
  ])
    expect([(await ask(token, "/issues", undefined, headers)).http, headers]).toEqual([http, headers]);
  expect((await ask("a lease", "/runner/link")).http).toBe(426);
  expect((await ask("", "/health", undefined, { host: "10.1.2.3:7433" })).http).toBe(200);
});

test("off loopback the server needs TLS and an https URL", () => {
  const publicUrl = "https://bulldog.example.com";
  for (const [flags, cause] of [
    [{ host: "0.0.0.0", publicUrl }, "needs TLS"],
    [{ host: "::", publicUrl }, "needs TLS"],
    [{ host: "0.0.0.0", behindProxy: true }, "needs --public-url"],
    [{ host: "0.0.0.0", behindProxy: true, publicUrl: "http://bulldog.example.com" }, "Plain http"],
    [{ publicUrl: `${publicUrl}/bulldog` }, "no path"],
    [{ tlsCert: "package.json" }, "together"],
    [{ tlsCert: "package.json", tlsKey: "package.json" }, "in PEM"],
    [{ port: "http" }, "--port"],
  ])
    expect(() => resolveExposure(flags)).toThrow(cause);
  expect(resolveExposure({ host: "::", behindProxy: true, publicUrl: `${publicUrl}/` })).toMatchObject({ publicUrl });
  expect(resolveExposure({ host: "::1" })).toEqual({ host: "::1", port: 7433 });
});
