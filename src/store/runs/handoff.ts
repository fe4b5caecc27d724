import { bindingMismatch } from "../../protocol/port-rules.ts";
import type { PrpEvent } from "../../protocol/prp/event.ts";
import { listDocuments, readDocument } from "../issues/notes.ts";
import { loadIssue, type RunBinding, readTogether } from "../rows.ts";
import { type Db, fromJson } from "../tables.ts";
import { loadRun } from "./runs.ts";

const RECENT_RUNS = 20;
const MAX_DOCUMENTS = 100;
const PAGE = 100;
/** Reading back through a run stops at either limit, whatever its size. */
const MAX_EVENTS_READ = 2000;
const MAX_CHARACTERS_READ = 24_000;

export interface Entry {
  label: string;
  text: string;
}

/** What an issue's earlier runs left behind. Each list is oldest first. */
export interface History {
  request: string;
  messages: Entry[];
  /** What the agent was told after the request: answers, a person's words and failed checks. */
  answers: Entry[];
  documents: Entry[];
  /** True if there are older messages than these. */
  isPartial: boolean;
}

/** Adds what the agent said in one run to the front of `history`, reading from the end. */
async function readMessages(tx: Db, run: { id: string; number: number }, history: History): Promise<void> {
  const { messages } = history;
  let item: string | undefined;
  let before = Number.MAX_SAFE_INTEGER;
  for (let read = 0; read < MAX_EVENTS_READ; read += PAGE) {
    if (messages.reduce((sum, { text }) => sum + text.length, 0) > MAX_CHARACTERS_READ) break;
    const events = tx.selectFrom("run_events").select(["seq", "event_json"]).where("run_id", "=", run.id);
    const rows = await events.where("seq", "<", before).orderBy("seq", "desc").limit(PAGE).execute();
    for (const row of rows) {
      const { eventType, itemId, payload }: PrpEvent = JSON.parse(row.event_json);
      const [latest] = messages;
      if (eventType === "run.result.proposed")
        messages.unshift({ label: `Report in run ${run.number}`, text: String(payload.summary) });
      else if (eventType !== "item.delta") continue;
      else if (latest && item && itemId === item) latest.text = `${payload.text}${latest.text}`;
      else messages.unshift({ label: `Agent in run ${run.number}`, text: String(payload.text) });
      item = itemId;
    }
    before = rows.at(-1)?.seq ?? 0;
    if (rows.length < PAGE) return;
  }
  history.isPartial = true;
}

/** The history that a run starts from, or null for an issue's first run. */
export function loadHistory(db: Db, { runId, runnerId }: RunBinding): Promise<History | null> {
  return readTogether(db, async (tx) => {
    const run = await loadRun(tx, runId);
    if (!run || (runnerId !== null && run.runner_id !== runnerId)) throw bindingMismatch();
    const earlier = await tx
      .selectFrom("runs")
      .select(["id", "number", "message_json"])
      .where("issue_id", "=", run.issue_id)
      .where("number", "<", run.number)
      .orderBy("number", "desc")
      .limit(RECENT_RUNS)
      .execute();
    if (earlier.length === 0) return null;
    const { task } = (await loadIssue(tx, run.issue_id)).spec;
    const isPartial = run.number > RECENT_RUNS + 1;
    const history: History = { request: task, messages: [], answers: [], documents: [], isPartial };
    for (const each of earlier) {
      const text = fromJson<string>(each.message_json);
      if (text) history.answers.unshift({ label: `Before run ${each.number}`, text });
      await readMessages(tx, each, history);
    }
    for (const { key } of (await listDocuments(tx, run.issue_id)).slice(0, MAX_DOCUMENTS)) {
      const { revision, body } = await readDocument(tx, run.issue_id, key);
      history.documents.push({ label: `${key}, revision ${revision}`, text: body });
    }
    return history;
  });
}
