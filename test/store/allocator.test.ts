import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { appendEvents } from "../../src/store/runs/allocator.ts";
import { readEvents } from "../../src/store/runs/events.ts";
import { createStorePort } from "../../src/store/runs/port.ts";
import { ENGINES, emptyDatabase, openedRun } from "../support/databases.ts";

const upTo = (n) => Array.from({ length: n }, (_, at) => at + 1);
const stored = async (db, runId) =>
  (await readEvents(db, runId, 0, 1000)).map(({ seq, event_json }) => ({ seq, ...JSON.parse(event_json) }));

describe.each(ENGINES)("the event allocator on %s", (engine) => {
  const setUp = async () => {
    const db = await (await emptyDatabase(engine))();
    return { db, ...(await openedRun(db)) };
  };

  it("refuses a runner that the run was not given to", async () => {
    const { db, event, runId } = await setUp();
    const refused = createStorePort(db, { runId, runnerId: "another" }).appendEvent(event(1));
    await expect(refused).rejects.toMatchObject({ code: "native_binding_mismatch" });
    expect(await stored(db, runId)).toEqual([]);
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
