import type { Readable } from "node:stream";

export const MAX_LINE_BYTES = 32 * 1024 * 1024;
const END_BYTES = 256;

export interface LineHandlers {
  line(text: string): void;
  /** Called in place of `line` for one that passes the limit, with its true size and its two ends, joined. */
  oversized(bytes: number, ends: string): void;
  /** Asked after each chunk. Reading waits on the promise, which in turn blocks the writer. */
  backpressure?(): Promise<void> | undefined;
}

/** Splits a byte stream at newlines, in bounded memory. Resolves when the stream ends. */
export async function readLines(stream: Readable, handlers: LineHandlers, limit = MAX_LINE_BYTES): Promise<void> {
  let parts: Buffer[] = [];
  let size = 0;
  const add = (part: Buffer): void => {
    size += part.length;
    parts.push(part);
    if (size <= limit) return;
    const all = Buffer.concat(parts);
    parts = [Buffer.concat([all.subarray(0, END_BYTES), all.subarray(-END_BYTES)])];
  };
  const flush = (): void => {
    if (size > limit) handlers.oversized(size, String(parts[0]));
    else if (size > 0) handlers.line(Buffer.concat(parts).toString());
    parts = [];
    size = 0;
  };
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
      add(chunk.subarray(start, end));
      flush();
      start = end + 1;
      // The whole lines that follow are decoded together, if none of them can pass the limit.
      const last = chunk.lastIndexOf(10);
      if (last < start || last - start > limit) continue;
      for (const line of chunk.toString("utf8", start, last).split("\n")) if (line) handlers.line(line);
      start = last + 1;
    }
    if (start < chunk.length) add(chunk.subarray(start));
    await handlers.backpressure?.();
  }
  flush();
}
