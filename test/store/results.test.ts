import { sql } from "kysely";
import { describe, expect, it } from "vitest";
import { completion } from "../../src/testing/ports/bench.ts";
import { ENGINES, emptyDatabase, openedRun } from "../support/databases.ts";

describe.each(ENGINES)("the store on %s", (engine) => {
  it("keeps one result and one coordinator for a run, whatever keys a repeat comes with", async () => {
    const db = await (await emptyDatabase(engine))();
    const { port } = await openedRun(db);
    await Promise.all(["a", "a"].map((key) => port.completeRun(completion("Done.\0", key))));
    await port.completeRun(completion("Done.\0", "b"));
    await expect(port.completeRun(completion("Other.", "a"))).rejects.toMatchObject({
      code: "structured_result_replay_conflict",
    });
    const results = await db.selectFrom("native_run_results").selectAll().execute();
    expect(results.map(({ result_json }) => JSON.parse(result_json).summary)).toEqual(["Done.\0"]);
    expect(await db.selectFrom("native_run_finalizations").selectAll().execute()).toMatchObject([
      { phase: "terminal_failure", result_id: results[0].id },
    ]);
  });

  it("refuses to rewrite a contract or a result", async () => {
    const db = await (await emptyDatabase(engine))();
    await (await openedRun(db)).port.completeRun(completion("Done.", "a"));
    await expect(db.updateTable("completion_contracts").set({ contract_json: "{}" }).execute()).rejects.toThrow(
      "immutable",
    );
    await expect(db.updateTable("native_run_results").set({ result_json: "{}" }).execute()).rejects.toThrow(
      "immutable",
    );
  });

  it("migrates once, and refuses a database from a newer version", async () => {
    const open = await emptyDatabase(engine);
    const [db] = engine === "postgres" ? await Promise.all([open(), open(), open()]) : [await open(), await open()];
    expect(await db.selectFrom("schema_version").selectAll().execute()).toEqual([{ version: 1 }]);
    await sql`INSERT INTO schema_version VALUES (2)`.execute(db);
    await expect(open()).rejects.toMatchObject({ code: "database_too_new" });
  });
});
