import type { CommandResult } from "../protocol/link.ts";
import type { CommandType, PrpCommand } from "../protocol/prp/command.ts";
import { lockBoundRun, type RunBinding } from "./rows.ts";
import { type Db, escapeId, now } from "./tables.ts";

/** The caller holds the run's row, or has just made it. */
export async function queueCommand(tx: Db, runId: string, type: CommandType, payload: object): Promise<void> {
  const earlier = await tx.selectFrom("commands").select("id").where("run_id", "=", runId).execute();
  const command = { id: crypto.randomUUID(), run_id: runId, controller_seq: earlier.length + 1, type };
  await tx
    .insertInto("commands")
    .values({ ...command, payload_json: JSON.stringify(payload), state: "pending", created_at: now() })
    .execute();
}

/** The commands that a runner has not answered, in the order it must get them. */
export async function pendingCommands(db: Db, runnerId: string): Promise<{ runId: string; command: PrpCommand }[]> {
  const rows = await db
    .selectFrom("runs")
    .innerJoin("commands", "commands.run_id", "runs.id")
    .selectAll("commands")
    .where("runs.status", "=", "running")
    .where("runs.runner_id", "=", runnerId)
    .where("commands.state", "=", "pending")
    .orderBy("controller_seq")
    .execute();
  return rows.map((row) => ({
    runId: row.run_id,
    command: {
      schema: "paperclip.prp.command.v1",
      commandId: row.id,
      controllerSeq: row.controller_seq,
      type: row.type,
      issuedAt: row.created_at,
      payload: JSON.parse(row.payload_json),
    },
  }));
}

/** Returns the type of the command that was answered. */
export function settleCommand(
  db: Db,
  binding: RunBinding,
  { commandId, status }: CommandResult,
): Promise<CommandType | undefined> {
  return db.transaction().execute(async (tx) => {
    const run = await lockBoundRun(tx, binding);
    const update = tx
      .updateTable("commands")
      .set({ state: status })
      .where("run_id", "=", run.id)
      .where("id", "=", escapeId(commandId));
    return (await update.returning("type").executeTakeFirst())?.type;
  });
}
