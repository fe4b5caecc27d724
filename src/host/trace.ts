// The provider trace: what passed between a driver and its harness, a JSON line for each frame.
import { appendFileSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { clip } from "../protocol/text.ts";
import { log } from "./log.ts";
import { MARK, type Redactor } from "./redact.ts";

/** Takes one frame, as JSON or plain text. It never throws. */
export type Trace = (way: "sent" | "read" | "stderr", frame: string) => void;

const MAX_FILE_BYTES = 8_000_000;
const MAX_STRING = 16_000;
const MAX_FRAME = 100_000;
const MAX_OPEN_STREAMS = 1000;
/** So few characters end too many ordinary words to be hidden before it is known what follows. */
const SHORT_START = 3;
/** The fields that say which message or tool call a frame's text continues. */
const STREAM_FIELDS = /"(?:itemId|partID|toolCallId|sessionUpdate|method|type)":\s*"[^"]{0,200}"/g;

/** A string in the line at the offset `at`, whose last `length` characters may be the start of a secret. */
interface Suspect {
  file: string;
  at: number;
  text: string;
  length: number;
}

/** Overwrites those characters with as many bytes, so that no line moves. */
function blot({ file, at, text, length }: Suspect): void {
  const quoted = Buffer.from(JSON.stringify(text));
  const kept = Buffer.byteLength(JSON.stringify(text.slice(0, -length))) - 1;
  const stars = Buffer.from(quoted).fill("*", kept, quoted.length - 1);
  const content = readFileSync(file);
  const line = content.subarray(at, content.indexOf("\n", at));
  for (let found = line.indexOf(quoted); found >= 0; found = line.indexOf(quoted, found + 1)) stars.copy(line, found);
  writeFileSync(file, content, { flag: "r+" });
}

/** Writes to `file`, which is moved to `FILE.1` whenever it is full. */
export function openTrace(file: string, redactor: Redactor): Trace {
  /** For each stream of text, an end that could be the start of a secret, and where any of it was shown. */
  const starts = new Map<string, { start: string; suspects: Suspect[] }>();
  let size = 0;

  // Frames are written at once, so a long start is hidden on suspicion, and a short one once it has grown.
  const hide = (stream: string, text: string): string => {
    const { start: before = "", suspects = [] } = starts.get(stream) ?? {};
    const [ready, start] = redactor.holdBack(before + text);
    const isLong = start.length > SHORT_START;
    const end = isLong ? MARK : text.slice(Math.max(0, ready.length - before.length));
    const shown = text && clip(redactor.text(ready, before.length) + end, MAX_STRING);
    if (shown.startsWith(MARK)) for (const suspect of suspects.splice(0)) blot(suspect);
    if (start.length <= text.length) suspects.length = 0;
    if (end && !isLong) suspects.push({ file, at: size, text: shown, length: end.length });
    starts.delete(stream);
    if (start) starts.set(stream, { start, suspects });
    if (starts.size > MAX_OPEN_STREAMS) starts.delete(starts.keys().next().value as string);
    return shown;
  };

  const rotate = (): void => {
    renameSync(file, `${file}.1`);
    size = 0;
    for (const { suspects } of starts.values()) for (const suspect of suspects) suspect.file = `${file}.1`;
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
      size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
      if (size > MAX_FILE_BYTES) rotate();
      const frame = screen(way, text);
      const json = JSON.stringify(frame);
      const entry = {
        time: new Date().toISOString(),
        way,
        frame: json.length > MAX_FRAME ? clip(json, MAX_FRAME) : frame,
      };
      appendFileSync(file, `${JSON.stringify(entry)}\n`, { mode: 0o600 });
    } catch (error) {
      log("The provider trace could not be written", error);
    }
  };
}
