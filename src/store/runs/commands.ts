import { sql } from "kysely";
import type { CommandType, PrpCommand } from "../../protocol/prp/command.ts";
import { runningIds } from "../rows.ts";
import { type Db, fromNow, now, type Row } from "../tables.ts";
import { listRuns } from "./runs.ts";

/** The caller holds the run's row, or has just made it. */
export async function queueCommand(tx: Db, runId: string, type: CommandType, payload: object): Promise<void> {
  const earlier = await tx.selectFrom("commands").select("id").where("run_id", "=", runId).execute();
  const command = { id: crypto.randomUUID(), run_id: runId, controller_seq: earlier.length + 1, type };
  await tx
    .insertInto("commands")
    .values({ ...command, payload_json: JSON.stringify(payload), state: "pending", created_at: now() })
    .execute();
}

/** Asks each runner that served an ended issue to release its sessions at a hosted provider, if it had any. */
export async function queueRelease(tx: Db, { id, spec_json }: Row<"issues">): Promise<void> {
  // Not parsed, so that an issue whose row is damaged can still be cancelled. Inside a string the quotes are escaped.
  if (!spec_json.includes('"hosted":{')) return;
  const runs = await listRuns(tx, id);
  for (const runId of new Map(runs.map((run) => [run.runner_id, run.id])).values())
    await queueCommand(tx, runId, "session.destroy", { issueId: id });
}

const IS_RELEASE = sql<boolean>`commands.type = 'session.destroy' AND commands.state = 'pending'`;
/** After this a release no longer starts a runner: the one that it is for may be gone for good. */
const RELEASE_PATIENCE_MS = 600_000;

export async function awaitsRelease(db: Db): Promise<boolean> {
  const since = fromNow(-RELEASE_PATIENCE_MS);
  const fresh = db.selectFrom("commands").select("id").where(IS_RELEASE).where("created_at", ">", since);
  return Boolean(await fresh.executeTakeFirst());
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
  const theirs = db
    .selectFrom("runs")
    .innerJoin("commands", "commands.run_id", "runs.id")
    .selectAll("commands")
    .select("runs.runner_id")
    .where("runs.runner_id", "in", runnerIds)
    .orderBy("controller_seq");
  const ofLiveRuns = theirs.where("commands.run_id", "in", runningIds(db)).where("commands.state", "=", "pending");
  const ofEndedRuns = theirs.where("runs.status", "!=", "running").where(IS_RELEASE);
  const rows = [...(await ofEndedRuns.execute()), ...(await ofLiveRuns.execute())];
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

/** True if this very command is already waiting for the run's runner. */
export async function isPending(db: Db, runId: string | null, type: CommandType, payload: object): Promise<boolean> {
  const commands = db.selectFrom("commands").select("id").where("run_id", "=", runId).where("state", "=", "pending");
  const same = commands.where("type", "=", type).where("payload_json", "=", JSON.stringify(payload));
  return Boolean(await same.executeTakeFirst());
}

/** True while the runner has yet to answer a command for an issue's live run. */
export async function awaitsRunner(db: Db, issueId: string): Promise<boolean> {
  const unanswered = db
    .selectFrom("runs")
    .innerJoin("commands", "commands.run_id", "runs.id")
    .select("commands.id")
    .where("runs.issue_id", "=", issueId)
    .where("runs.status", "=", "running")
    .where("commands.state", "=", "pending");
  return Boolean(await unanswered.executeTakeFirst());
}
