import { copyFileSync, fstatSync, ftruncateSync, writeSync } from "node:fs";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import { clip } from "../protocol/text.ts";

const STDERR = 2;
const REPEAT_INTERVAL_MS = 30_000;
const MAX_RECENT_LINES = 100;
const MAX_LOG_BYTES = 5_000_000;
/** Kept by level, so that a busy hour's news cannot crowd out an error. */
const recentByLevel = {
  info: new Map<string, number>(),
  warn: new Map<string, number>(),
  error: new Map<string, number>(),
};
let logFile: string | undefined;

export interface LogFields {
  /** Without it, a line with an error is an `error` and any other a `warn`. */
  level?: keyof typeof recentByLevel;
  issueId?: string;
  runId?: string;
}

/** Names the file behind this process's stderr. From then on it is moved to `FILE.1` whenever it is full. */
export function rotateLog(path: string): void {
  logFile = path;
}

/** Writes a JSON line to stderr: the same line twice a minute at most, and 200 a minute of each level. */
export function log(
  message: string,
  error?: unknown,
  { level = error === undefined ? "warn" : "error", ...ids }: LogFields = {},
): void {
  const entry = {
    level,
    message: clip(message, 2000),
    ...ids,
    code: error instanceof BulldogError ? error.code : undefined,
    error: error === undefined ? undefined : clip(toFailure(error).message, 2000),
  };
  const [line, now, recent] = [JSON.stringify(entry), Date.now(), recentByLevel[level]];
  for (const [old, at] of recent) if (now - at > REPEAT_INTERVAL_MS) recent.delete(old);
  if (recent.has(line) || recent.size >= MAX_RECENT_LINES) return;
  recent.set(line, now);
  try {
    if (logFile && fstatSync(STDERR).size > MAX_LOG_BYTES) {
      copyFileSync(logFile, `${logFile}.1`);
      ftruncateSync(STDERR);
    }
    writeSync(STDERR, `${JSON.stringify({ time: new Date(now).toISOString(), ...entry })}\n`);
  } catch {
    // A full disk must not end the process that is waiting for room.
  }
}

/** A log's line in plain words. Node itself may have written it. */
export function describeLogLine(line: string): string {
  try {
    const { message, error } = JSON.parse(line);
    return error ? `${message}: ${error}` : message;
  } catch {
    return line;
  }
}
