// Makes whatever a driver emits into an event that the server takes, so that one bad event never fails a run.
import { type EventDraft, stampEvent } from "../protocol/draft.ts";
import { describeInvalid } from "../protocol/invalid.ts";
import { prpEvent } from "../protocol/prp/event.ts";
import { hot } from "../protocol/prp/fields.ts";
import { clip } from "../protocol/text.ts";

const MAX_PAYLOAD_CHARACTERS = 1_000_000;

const ANY_SOURCE = { runId: "run", sessionId: "session", sourceInstanceId: "source", sourceKind: "runner" } as const;
const ANY_TIME = new Date(0).toISOString();

/** Cuts each string to the length that `limit` gives for its path. */
function clipStrings(value: unknown, limit: (path: string) => number, path = "payload"): unknown {
  if (typeof value === "string") return clip(value, limit(path));
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, each]) => [key, clipStrings(each, limit, `${path}.${key}`)]);
  return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
}

const clipped = (draft: EventDraft, limit: (path: string) => number): EventDraft => ({
  ...draft,
  payload: clipStrings(draft.payload, limit) as EventDraft["payload"],
});
const measure = ({ payload }: EventDraft): number => JSON.stringify(payload).length;
const check = (draft: EventDraft): ReturnType<typeof prpEvent.safeParse> =>
  hot(prpEvent).safeParse(stampEvent(ANY_SOURCE, 1, draft, ANY_TIME));

function diagnostic({ eventType, turnId, payload }: EventDraft, fault: string): EventDraft {
  const message = clip(`An event of type ${eventType} was cut: ${fault}`, 1000);
  const original = clip(JSON.stringify(payload), 16_000);
  return { eventType: "runner.diagnostic", turnId, payload: { code: "event_cut", message, original } };
}

/** Returns the event and its size: as it is, with its long strings cut, or else as a diagnostic that quotes it. */
export function fitEvent(given: EventDraft): [draft: EventDraft, characters: number] {
  const size = measure(given);
  const { error } = check(given);
  if (!error && size <= MAX_PAYLOAD_CHARACTERS) return [given, size];

  const allowed = new Map(
    error?.issues.flatMap((issue) => (issue.code === "too_big" ? [[issue.path.join("."), Number(issue.maximum)]] : [])),
  );
  let draft = given;
  for (const longest of [MAX_PAYLOAD_CHARACTERS / 2, 50_000, 1000]) {
    draft = clipped(given, (path) => Math.min(longest, allowed.get(path) ?? longest));
    if (measure(draft) <= MAX_PAYLOAD_CHARACTERS) break;
  }
  const fault = measure(draft) > MAX_PAYLOAD_CHARACTERS ? "It is too large." : check(draft).error;
  if (fault) draft = diagnostic(given, typeof fault === "string" ? fault : describeInvalid(fault));
  return [draft, measure(draft)];
}
