import { toFailure } from "../protocol/errors.ts";

const REPEAT_INTERVAL_MS = 30_000;
const recent = new Map<string, number>();

/** Writes one line to a background process's log. The same line is written at most twice a minute. */
export function log(message: string, error?: unknown): void {
  const line = error === undefined ? message : `${message}: ${toFailure(error).message}`;
  const now = Date.now();
  for (const [old, at] of recent) if (now - at > REPEAT_INTERVAL_MS) recent.delete(old);
  if (recent.has(line)) return;
  recent.set(line, now);
  process.stderr.write(`${new Date(now).toISOString()} ${line}\n`);
}
