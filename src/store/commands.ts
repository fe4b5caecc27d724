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

export interface PendingCommand {
  runnerId: string;
  runId: string;
  command: PrpCommand;
}

/** The commands that these runners have not answered, in the order they must get them. */
export async function pendingCommands(db: Db, runnerIds: string[]): Promise<PendingCommand[]> {
  const rows = await db
    .selectFrom("runs")
    .innerJoin("commands", "commands.run_id", "runs.id")
    .selectAll("commands")
    .select("runs.runner_id")
    .where("runs.status", "=", "running")
    .where("runs.runner_id", "in", runnerIds)
    .where("commands.state", "=", "pending")
    .orderBy("controller_seq")
    .execute();
  return rows.map((row) => ({
    runnerId: row.runner_id,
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
