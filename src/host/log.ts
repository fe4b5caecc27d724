import { copyFileSync, fstatSync, ftruncateSync, writeSync } from "node:fs";
import { toFailure } from "../protocol/errors.ts";
import { clip } from "../protocol/text.ts";

const STDERR = 2;
const REPEAT_INTERVAL_MS = 30_000;
const MAX_RECENT_LINES = 100;
const MAX_LOG_BYTES = 5_000_000;
const recent = new Map<string, number>();
let logFile: string | undefined;

/** Names the file behind this process's stderr. From then on it is moved to `FILE.1` whenever it is full. */
export function rotateLog(path: string): void {
  logFile = path;
}

/** Writes one line to a background process's log: the same line twice a minute at most, and 200 a minute in all. */
export function log(message: string, error?: unknown): void {
  const line = clip(error === undefined ? message : `${message}: ${toFailure(error).message}`, 2000);
  const now = Date.now();
  for (const [old, at] of recent) if (now - at > REPEAT_INTERVAL_MS) recent.delete(old);
  if (recent.has(line) || recent.size >= MAX_RECENT_LINES) return;
  recent.set(line, now);
  try {
    if (logFile && fstatSync(STDERR).size > MAX_LOG_BYTES) {
      copyFileSync(logFile, `${logFile}.1`);
      ftruncateSync(STDERR);
    }
    writeSync(STDERR, `${new Date(now).toISOString()} ${line}\n`);
  } catch {
    // A full disk must not end the process that is waiting for room.
  }
}
