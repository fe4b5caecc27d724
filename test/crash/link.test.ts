import { createServer } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { createLinkPort } from "../../src/runner/link-port.ts";
import { Runner } from "../../src/runner/runner.ts";
import { Changes } from "../../src/server/context.ts";
import { RunnerHub } from "../../src/server/fleet/runner-hub.ts";
import { Tickets } from "../../src/server/fleet/tickets.ts";
import { queueCommand } from "../../src/store/runs/commands.ts";
import { readEvents } from "../../src/store/runs/events.ts";
import { ENGINES, emptyDatabase, openedRun } from "../support/databases.ts";
import { dial, listen, scratchOutbox } from "../support/link.ts";

async function serve(engine) {
  const db = await (await emptyDatabase(engine))();
  const tickets = new Tickets();
  const hub = new RunnerHub({ db, changes: new Changes() }, tickets);
  const sockets = [];
  const http = createServer().on("upgrade", (request, socket, head) => {
    sockets.push(socket);
    hub.upgrade(request, socket, head).catch(() => socket.destroy());
  });
  const serverUrl = await listen(http);
  const cut = () => sockets.splice(0).map((socket) => socket.destroy());
  return { db, hub, cut, admission: () => ({ serverUrl, ticket: tickets.issue() }) };
}

const connected = (link) => expect.poll(() => link.isConnected).toBe(true);
const refused = (link) => expect.poll(() => link.onRefused).toHaveBeenCalled();
const eventsOf = async (db, runId) => (await readEvents(db, runId, 0, 1000)).map((row) => JSON.parse(row.event_json));

describe.each(ENGINES)("on %s", (engine) => {
  test("a ticket admits one runner, whose lease then outlasts a cut", async () => {
    const { hub, cut, admission } = await serve(engine);
    const admitted = admission();
    const first = dial(admitted);
    await connected(first);
    await refused(dial(admitted));
    await refused(dial({ ...admitted, ticket: undefined }));
    cut();
    await expect.poll(() => first.isConnected, { interval: 1 }).toBe(false);
    await connected(first);
    expect(hub.runnerIds).toEqual(["runner"]);
    expect(first.onRefused).not.toHaveBeenCalled();
  });

  test("a runner is fenced by its successor, by revocation and by expiry", async () => {
    const { db, hub, cut, admission } = await serve(engine);
    const backdate = () => db.updateTable("runners").set({ lease_expires_at: "2000" }).execute();
    const stale = dial(admission());
    await connected(stale);
    const revoked = dial(admission());
    await refused(stale);
    await connected(revoked);
    await hub.revoke();
    await refused(revoked);

    const lapsing = dial(admission());
    await connected(lapsing);
    await backdate();
    await hub.renew();
    expect((await db.selectFrom("runners").selectAll().execute())[0].lease_expires_at > "2001").toBe(true);
    await backdate();
    cut();
    await refused(lapsing);
  });

  test("a command is obeyed once, and one whose outcome died with the runner is reported and not repeated", async () => {
    const { db, cut, admission } = await serve(engine);
    const { runId } = await openedRun(db);
    await db.updateTable("commands").set({ state: "completed" }).execute();
    for (const type of ["turn.steer", "turn.interrupt"]) await queueCommand(db, runId, type, {});
    const commands = () => db.selectFrom("commands").selectAll().orderBy("controller_seq").execute();
    const { home, outbox } = scratchOutbox();
    const [, steer] = await commands();
    await outbox.write(() => outbox.markCommand(steer.id, runId, "taken"));

    const runner = new Runner(home, { outbox, ...admission(), onRefused() {} });
    onTestFinished(() => runner.stop());
    const states = async () => (await commands()).map(({ state }) => state);
    await expect.poll(states).toEqual(["completed", "indeterminate", "rejected"]);
    await db.updateTable("commands").set({ state: "pending" }).where("type", "=", "turn.interrupt").execute();
    cut();
    await expect.poll(() => runner.link.isConnected, { interval: 1 }).toBe(false);
    await connected(runner.link);
    for (const _ of [1, 2]) await runner.link.call(runId, "loadHandoff", null);
    expect(await states()).toEqual(["completed", "indeterminate", "pending"]);
    const told = (await eventsOf(db, runId)).filter(({ payload }) => payload.code === "command_indeterminate");
    expect(told).toMatchObject([{ payload: { commandId: steer.id } }]);
  });

  test("damaged rows in the outbox and the store cost only their own runs", async () => {
    const { db, admission } = await serve(engine);
    const [damaged, sound] = [await openedRun(db), await openedRun(db)];
    await db.updateTable("commands").set({ payload_json: "{" }).execute();
    const { file, outbox } = scratchOutbox();
    await outbox.write(() => {
      outbox.append(damaged.runId, "appendEvents", [damaged.event(1)]);
      outbox.append(damaged.runId, "completeRun", "no completion");
      outbox.append(sound.runId, "appendEvents", [sound.event(1)]);
    });
    file.prepare("UPDATE calls SET params = '[{' WHERE n = 1").run([]);
    const link = dial({ outbox, ...admission() });
    await expect.poll(() => eventsOf(db, sound.runId)).toHaveLength(1);
    expect(link.onCommand).toHaveBeenCalledTimes(2);
    expect(await db.selectFrom("native_run_finalizations").select("run_id").execute()).toEqual([
      { run_id: damaged.runId },
    ]);
  });

  test("a full outbox holds a run's events back, takes its last ones, and sends them all later", async () => {
    const { db, admission } = await serve(engine);
    const { identity, runId, event } = await openedRun(db);
    const { serverUrl, ticket } = admission();
    let isAway = true;
    const link = dial({ ticket, serverUrl: () => (isAway ? undefined : serverUrl()), outboxBytes: 5000 });
    const ending = new AbortController();
    const port = createLinkPort(link, { ending: ending.signal });
    await port.openRun({ identity, backendKind: "test", sourceInstanceId: "source" });
    await port.enqueueEvents([event(1)]);
    const taken = vi.fn();
    const big = port.enqueueEvents([event(2, "x".repeat(5000))]).then(taken);
    await link.journal(runId, []);
    await new Promise(setImmediate);
    expect(taken).not.toHaveBeenCalled();
    ending.abort();
    await big;
    await port.enqueueEvents([event(3)]);
    isAway = false;
    await expect.poll(async () => (await eventsOf(db, runId)).map(({ sourceSeq }) => sourceSeq)).toEqual([1, 2, 3]);
  });
});

test("a link whose peer has gone silent is dialled again", async () => {
  const http = createServer();
  const dialled = vi.fn();
  new WebSocketServer({ server: http, autoPong: false }).on("connection", dialled);
  dial({ serverUrl: await listen(http), beatMs: 5 });
  await expect.poll(() => dialled.mock.calls.length).toBeGreaterThan(1);
});
