// What a fresh conversation is told when the last one cannot be resumed. The same history gives the same bytes.
import type { Entry, History } from "../../store/runs/handoff.ts";

export const MAX_HANDOFF_BYTES = 24_000;

const OPENING =
  "# Handoff\n\nThe earlier conversation on this task could not be continued. The checkout holds its work. This is a record of what happened, not a new request.";
const OMITTED = "[truncated: earlier entries are left out]";

/** Keeps the start or the end of a text within `max` bytes, and marks a cut with the original length. */
function excerpt(text: string, max: number, keep: "start" | "end"): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= max) return text;
  const mark = `[truncated from ${bytes.length} bytes]`;
  const room = max - mark.length - 1;
  const kept = (keep === "start" ? bytes.subarray(0, room) : bytes.subarray(-room)).toString();
  const whole = kept.replace(/^\uFFFD+|\uFFFD+$/g, "");
  return keep === "start" ? `${whole}\n${mark}` : `${mark}\n${whole}`;
}

/** The newest entries that fit in `max` bytes, of which none takes more than a third. */
function section(title: string, entries: Entry[], max: number, keep: "start" | "end", isPartial = false): string[] {
  const kept: string[] = [];
  let room = max;
  for (const { label, text } of entries.toReversed()) {
    const block = `### ${excerpt(label, 200, "start")}\n${excerpt(text.trim(), Math.floor(max / 3) - 210, keep)}`;
    room -= Buffer.byteLength(block) + 2;
    if (room < 0) break;
    kept.unshift(block);
  }
  if (isPartial || kept.length < entries.length) kept.unshift(OMITTED);
  return kept.length > 0 ? [`## ${title}`, ...kept] : [];
}

/** The shares leave 1,000 bytes of `MAX_HANDOFF_BYTES` for the headings. */
export function renderHandoff({ request, messages, answers, documents, isPartial }: History): string {
  return [
    OPENING,
    `## Request\n\n${excerpt(request, 2000, "start")}`,
    ...section("Answers and feedback", answers, 7000, "start"),
    ...section("Documents", documents, 5000, "start"),
    ...section("Recent messages", messages, 9000, "end", isPartial),
  ].join("\n\n");
}
