// The provider trace: what passed between a driver and its harness, a JSON line for each frame.
import { appendFileSync, renameSync, statSync } from "node:fs";
import { clip } from "../protocol/text.ts";
import { log } from "./log.ts";
import { MARK, type Redactor } from "./redact.ts";

/** Takes one frame, as JSON or plain text. It never throws. */
export type Trace = (way: "sent" | "read" | "stderr", frame: string) => void;

const MAX_FILE_BYTES = 8_000_000;
const MAX_STRING = 16_000;
const MAX_FRAME = 100_000;
const MAX_OPEN_STREAMS = 1000;
/** So few characters tell nothing of a secret, and end too many ordinary words to be hidden. */
const HARMLESS_START = 3;
/** The fields that say which message or tool call a frame's text continues. */
const STREAM_FIELDS = /"(?:itemId|partID|toolCallId|sessionUpdate|method|type)":\s*"[^"]{0,200}"/g;

/** Writes to `file`, which is moved to `FILE.1` whenever it is full. */
export function openTrace(file: string, redactor: Redactor): Trace {
  /** For each stream of text, an end that could be the start of a secret. */
  const starts = new Map<string, string>();

  // Frames are written at once, so such a start is hidden before it is known what follows.
  const hide = (stream: string, text: string): string => {
    const before = starts.get(stream) ?? "";
    const [ready, start] = redactor.holdBack(before + text);
    starts.delete(stream);
    if (start) starts.set(stream, start);
    if (starts.size > MAX_OPEN_STREAMS) starts.delete(starts.keys().next().value as string);
    const end = start.length > HARMLESS_START ? MARK : text.slice(Math.max(0, ready.length - before.length));
    return text && clip(redactor.text(ready, before.length) + end, MAX_STRING);
  };

  const screen = (way: string, text: string): unknown => {
    try {
      const stream = way + (text.match(STREAM_FIELDS)?.slice(0, 4).join() ?? "");
      const parsed = JSON.parse(text, (key, value) => (typeof value === "string" ? hide(stream + key, value) : value));
      if (typeof parsed === "object") return redactor.value(parsed);
    } catch {
      // It is plain text.
    }
    return hide(way, text);
  };

  return (way, text) => {
    try {
      const frame = screen(way, text);
      const json = JSON.stringify(frame);
      const entry = {
        time: new Date().toISOString(),
        way,
        frame: json.length > MAX_FRAME ? clip(json, MAX_FRAME) : frame,
      };
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_FILE_BYTES) renameSync(file, `${file}.1`);
      appendFileSync(file, `${JSON.stringify(entry)}\n`, { mode: 0o600 });
    } catch (error) {
      log("The provider trace could not be written", error);
    }
  };
}
