import { createReadStream } from "node:fs";
import { decodeLines } from "../../host/text-lines.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { SessionSnapshot } from "../../protocol/reducer.ts";
import { replayLines } from "../../protocol/replay.ts";
import { count } from "../../protocol/text.ts";
import { type CommonOptions, inert, print, table } from "../output.ts";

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

export async function replay(file: string, options: CommonOptions): Promise<void> {
  const lines =
    file === "-"
      ? decodeLines(process.stdin, "The input")
      : decodeLines(createReadStream(file, { highWaterMark: 2 ** 20 }), file);
  const snapshot = await replayLines(lines).catch((cause: NodeJS.ErrnoException) => {
    throw cause.syscall
      ? new BulldogError("bad_usage", `${file} could not be read: ${cause.message}`, { cause })
      : cause;
  });
  print(options, snapshot, describe(snapshot));
}
