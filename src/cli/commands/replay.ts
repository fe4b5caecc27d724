import { createReadStream } from "node:fs";
import { decodeLines } from "../../host/text-lines.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { SessionSnapshot } from "../../protocol/reducer.ts";
import { replayLines } from "../../protocol/replay.ts";
import { count } from "../../protocol/text.ts";
import { type CommonOptions, inert, jsonLine, print, table, writeTo } from "../output.ts";

const ROWS_PER_PIECE = 400;

function describe({
  fixtureName,
  timeline,
  duplicateEventIds,
  gaps,
  integrity,
  turnState,
  terminal,
  proposedResult,
}: SessionSnapshot): string {
  const rows = [
    [
      "Events",
      `${timeline.length}, with ${count(duplicateEventIds.length, "duplicate")} and ${count(gaps.length, "gap")} (${integrity})`,
    ],
    ["Turn", turnState],
    ["Run", String(terminal?.runTerminalState ?? "not ended")],
    ["Claim", proposedResult ? `${proposedResult.reportedWorkDisposition}: ${proposedResult.summary}` : "none"],
  ];
  return inert(`${fixtureName}\n${table(rows)}`);
}

/** The snapshot's line of JSON. As one string, that of two million events would be longer than a string can be. */
function* inPieces(snapshot: SessionSnapshot): Generator<string> {
  for (const [n, [key, value]] of Object.entries(snapshot).entries()) {
    yield `${n === 0 ? "{" : ","}"${key}":`;
    if (!Array.isArray(value) || value.length === 0) yield jsonLine(value).trimEnd();
    else {
      for (let at = 0; at < value.length; at += ROWS_PER_PIECE)
        yield (at === 0 ? "[" : ",") + jsonLine(value.slice(at, at + ROWS_PER_PIECE)).slice(1, -2);
      yield "]";
    }
  }
  yield "}\n";
}

export async function replay(file: string, options: CommonOptions): Promise<void> {
  const lines = file === "-" ? decodeLines(process.stdin, "The input") : decodeLines(createReadStream(file), file);
  const snapshot = await replayLines(lines).catch((cause: NodeJS.ErrnoException) => {
    throw cause.syscall
      ? new BulldogError("bad_usage", `${file} could not be read: ${cause.message}`, { cause })
      : cause;
  });
  if (!options.json) return print(options, snapshot, describe(snapshot));
  for (const piece of inPieces(snapshot)) await writeTo(process.stdout, piece);
}
