// The receipt that each call of a tool leaves.
import { sql } from "kysely";
import { BulldogError } from "../../protocol/errors.ts";
import type { Db, Row } from "../tables.ts";

type Receipt = Row<"tool_calls">;

export function findToolCall(db: Db, columns: Partial<Receipt>): Promise<Receipt | undefined> {
  const calls = db.selectFrom("tool_calls").selectAll();
  return calls.where((is) => is.and(columns)).executeTakeFirst();
}

export async function countToolCalls(db: Db, runId: string): Promise<number> {
  const calls = db.selectFrom("tool_calls").select(db.fn.countAll<number>().as("made"));
  return (await calls.where("run_id", "=", runId).executeTakeFirstOrThrow()).made;
}

export async function addToolCall(tx: Db, receipt: Receipt): Promise<void> {
  await tx.insertInto("tool_calls").values(receipt).execute();
}

/** A refusal undoes whatever `work` had written and is returned, so that the transaction can go on to record it. */
export async function undoIfRefused<T>(tx: Db, work: () => Promise<T>): Promise<T | BulldogError> {
  await sql`SAVEPOINT tool`.execute(tx);
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof BulldogError)) throw error;
    await sql`ROLLBACK TO SAVEPOINT tool`.execute(tx);
    return error;
  }
}
