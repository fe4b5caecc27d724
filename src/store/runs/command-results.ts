import type { CommandResult } from "../../protocol/link.ts";
import type { CommandType } from "../../protocol/prp/command.ts";
import { lockBoundRun, type RunBinding } from "../rows.ts";
import { type Db, escapeId } from "../tables.ts";
import { appendControlEvents } from "./allocator.ts";

/** Returns the type of the command that was answered. An unknown outcome is told in the run's events. */
export function settleCommand(
  db: Db,
  binding: RunBinding,
  { commandId, status }: CommandResult,
): Promise<CommandType | undefined> {
  return db.transaction().execute(async (tx) => {
    const run = await lockBoundRun(tx, binding);
    const id = escapeId(commandId);
    const own = tx.selectFrom("commands").select(["type", "state"]).where("run_id", "=", run.id);
    const command = await own.where("id", "=", id).executeTakeFirst();
    if (command?.state !== "pending") return command?.type;
    await tx.updateTable("commands").set({ state: status }).where("id", "=", id).execute();
    if (status === "indeterminate") {
      const message = `The runner ended during ${command.type}, which may or may not have reached the agent.`;
      const payload = { code: "command_indeterminate", commandId, message };
      await appendControlEvents(tx, run.id, [{ eventType: "runner.diagnostic", payload }]);
    }
    return command.type;
  });
}
