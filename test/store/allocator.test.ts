import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { appendControlEvents, appendEvents } from "../../src/store/allocator.ts";
import { readEvents } from "../../src/store/events.ts";
import { createStorePort } from "../../src/store/port.ts";
import { ENGINES, emptyDatabase, openedRun } from "../support/databases.ts";

const upTo = (n) => Array.from({ length: n }, (_, at) => at + 1);
const stored = async (db, runId) =>
  (await readEvents(db, runId, 0, 1000)).map(({ seq, event_json }) => ({ seq, ...JSON.parse(event_json) }));

describe.each(ENGINES)("the event allocator on %s", (engine) => {
  const setUp = async () => {
    const reopen = await emptyDatabase(engine);
    const db = await reopen();
    return { db, reopen, ...(await openedRun(db)) };
  };

  it("takes an identical retry as a duplicate, whatever its key order", async () => {
    const { db, port, event, runId } = await setUp();
    expect(await port.appendEvents([event(1), event(2)])).toEqual({
      disposition: "committed",
      highestContiguousSourceSeq: 2,
    });
    const reordered = Object.fromEntries(Object.entries(event(1)).reverse());
    expect(await port.appendEvent(reordered)).toEqual({ disposition: "duplicate", highestContiguousSourceSeq: 2 });
    expect(await stored(db, runId)).toHaveLength(2);
  });

  it("refuses an id or a source number that comes back changed, and the rest of its batch", async () => {
    const { db, port, event, runId } = await setUp();
    await port.appendEvent(event(1));
    for (const changed of [event(1, "other"), { ...event(1), sourceEventId: "new" }, { ...event(1), sourceSeq: 3 }]) {
      await expect(port.appendEvents([event(2), changed])).rejects.toMatchObject({
        code: "native_event_replay_conflict",
      });
    }
    expect(await stored(db, runId)).toHaveLength(1);
  });

  it("reports a gap until the missing event arrives", async () => {
    const { port, event, runId } = await setUp();
    expect(await port.appendEvents([event(1), event(3), event(4)])).toMatchObject({ highestContiguousSourceSeq: 1 });
    expect(await port.appendEvent(event(2))).toMatchObject({ highestContiguousSourceSeq: 4 });
    const page = await port.replayEvents({ runId, sourceInstanceId: "source", afterSourceSeq: 1, limit: 2 });
    expect(page).toEqual({ events: [event(2), event(3)], highestContiguousSourceSeq: 4 });
  });

  it("refuses another run's identity or runner alike, and writes nothing", async () => {
    const { db, port, event, runId, identity } = await setUp();
    const other = await openedRun(db);
    const refusals = [
      () => port.appendEvent(other.event(1)),
      () => port.appendEvent({ ...event(1), normalizedSessionId: other.sessionId }),
      () => port.appendEvent({ ...event(1), sourceKind: "control_plane" }),
      () => port.appendEvent({ ...event(1), sourceInstanceId: "unopened" }),
      () => port.openRun({ identity: { ...identity, companyId: "other" }, backendKind: "test", sourceInstanceId: "s" }),
      () => createStorePort(db, { runId, runnerId: "another" }).appendEvent(event(1)),
    ];
    for (const refused of refusals) await expect(refused()).rejects.toMatchObject({ code: "native_binding_mismatch" });
    expect([...(await stored(db, runId)), ...(await stored(db, other.runId))]).toEqual([]);
  });

  it("commits the sound batches beside a refused one", async () => {
    const { db, event, runId } = await setUp();
    const batch = (...events) => ({ runId, runnerId: "runner", events });
    const outcomes = await appendEvents(db, [batch(event(1)), batch(event(1, "other")), batch(event(2))]);
    expect(outcomes.map(({ code, disposition }) => code ?? disposition)).toEqual([
      "committed",
      "native_event_replay_conflict",
      "committed",
    ]);
  });

  it("gives concurrent writers one gap-free sequence, which a second connection sees", async () => {
    const { db, reopen, port, event, runId } = await setUp();
    const control = () =>
      db.transaction().execute((tx) => appendControlEvents(tx, runId, [{ eventType: "run.attached", payload: {} }]));
    await Promise.all(upTo(20).flatMap((n) => [port.appendEvent(event(n)), control()]));
    expect((await stored(await reopen(), runId)).map(({ seq }) => seq)).toEqual(upTo(40));
  });

  it("keeps a NUL and a lone surrogate, and still knows them as duplicates", async () => {
    const { db, port, event, runId } = await setUp();
    const awkward = { ...event(1, "a\0b\ud800c"), sourceEventId: "id\0\udc00" };
    await port.appendEvent(awkward);
    expect(await port.appendEvent(awkward)).toMatchObject({ disposition: "duplicate" });
    expect(await stored(db, runId)).toMatchObject([{ sourceEventId: "id\0\udc00", payload: { text: "a\0b\ud800c" } }]);
  });

  it("stores each event once for any order of deliveries and repeats", async () => {
    const { db } = await setUp();
    const deliveries = fc.array(fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1, maxLength: 6 }), {
      minLength: 1,
      maxLength: 8,
    });
    const property = fc.asyncProperty(deliveries, async (batches) => {
      const { port, event, runId } = await openedRun(db);
      const seen = new Set();
      for (const batch of batches) {
        const disposition = batch.every((n) => seen.has(n)) ? "duplicate" : "committed";
        for (const n of batch) seen.add(n);
        const highestContiguousSourceSeq = upTo(13).find((n) => !seen.has(n)) - 1;
        expect(await port.appendEvents(batch.map((n) => event(n)))).toEqual({
          disposition,
          highestContiguousSourceSeq,
        });
      }
      expect((await stored(db, runId)).map(({ seq, sourceSeq }) => [seq, sourceSeq])).toEqual(
        [...seen].map((n, at) => [at + 1, n]),
      );
    });
    await fc.assert(property, { seed: 2027, numRuns: 25 });
  });
});
