import type { PrpEvent } from "../../protocol/prp/event.ts";
import { usageReport } from "../../protocol/prp/usage.ts";
import type { Conversation } from "../../protocol/run-input.ts";
import { projectRequests } from "../people/requests.ts";
import { type Db, fromJson, type Row } from "../tables.ts";

/** Keeps a run's usage, and its issue's conversation, in step with the events, so that a crash loses neither. */
export async function projectEvents(tx: Db, run: Row<"runs">, events: PrpEvent[]): Promise<void> {
  await projectRequests(tx, run, events);
  const started = events.findLast(({ eventType }) => eventType === "session.started")?.payload.providerSessionId;
  const reported = events.findLast(({ eventType }) => eventType === "usage.reported");
  const report = reported && usageReport.safeParse(reported.payload).data;
  if (typeof started !== "string" && !report) return;

  const issue = await tx
    .selectFrom("issues")
    .select("conversation_json")
    .where("id", "=", run.issue_id)
    .executeTakeFirstOrThrow();
  const id = typeof started === "string" ? started : fromJson<Conversation>(issue.conversation_json)?.id;
  if (id !== undefined) {
    const conversation: Conversation = { id, used: report?.usage.cumulative ?? null };
    await tx
      .updateTable("issues")
      .set({ conversation_json: JSON.stringify(conversation) })
      .where("id", "=", run.issue_id)
      .execute();
  }
  if (!report) return;
  const used = report.usage.runDelta;
  await tx
    .updateTable("runs")
    .set({
      input_tokens: used.inputTokens,
      output_tokens: used.outputTokens,
      cache_read_tokens: used.cacheReadTokens,
      cache_write_tokens: used.cacheWriteTokens,
      cost_usd: report.costKnown ? used.providerCostUsd : null,
    })
    .where("id", "=", run.id)
    .execute();
}
