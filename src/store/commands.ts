import type { CommandType, PrpCommand } from "../protocol/prp/command.ts";
import { type Db, now } from "./tables.ts";

/** The caller holds the run's row, or has just made it. */
export async function queueCommand(tx: Db, runId: string, type: CommandType, payload: object): Promise<void> {
  const earlier = await tx.selectFrom("commands").select("id").where("run_id", "=", runId).execute();
  const command = { id: crypto.randomUUID(), run_id: runId, controller_seq: earlier.length + 1, type };
  await tx
    .insertInto("commands")
    .values({ ...command, payload_json: JSON.stringify(payload), state: "pending", created_at: now() })
    .execute();
}

/** A payload that cannot be read goes out empty, so that the runner rejects it and takes those behind it. */
function readPayload(json: string): PrpCommand["payload"] {
  try {
    return JSON.parse(json);
  } catch {
    return {};
  }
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
      payload: readPayload(row.payload_json),
    },
  }));
}
