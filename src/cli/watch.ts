import type { BulldogClient } from "../client/client.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { StoredEvent } from "../protocol/prp/event.ts";
import { type IssueView, isSettled } from "../protocol/views.ts";
import { describeWait } from "../protocol/wording.ts";
import { exitCodeOfIssue } from "./exit.ts";
import { type CommonOptions, colorsFor, print, progress, writeTo } from "./output.ts";
import { Transcript } from "./transcript.ts";
import { renderVerdict } from "./verdict.ts";

export interface Watch {
  after?: string;
  onEvents?(events: StoredEvent[]): Promise<void>;
  /** By default, until the issue ends or needs a person. */
  until?(issue: IssueView): boolean;
}

/** The cursor after everything that an issue has so far. */
export const cursorAfter = ({ runs, summary }: IssueView): string =>
  `${Math.max(1, runs.length)}:${summary.nextEventSeq - 1}`;

export async function watch(
  client: BulldogClient,
  key: string,
  { after, onEvents, until = isSettled }: Watch,
): Promise<IssueView> {
  let told: string | undefined;
  let isLost = false;
  for await (const update of client.follow(key, { after })) {
    if (update.type === "stopping") break;
    if (update.type === "disconnected" && !isLost) progress("Lost the server. Reconnecting.");
    isLost = update.type === "disconnected";
    if (update.type === "disconnected") continue;
    if (update.type === "events") await onEvents?.(update.events);
    else if (until(update.issue)) return update.issue;
    else {
      const reason = describeWait(update.issue);
      if (reason && reason !== told) progress(reason);
      told = reason;
    }
  }
  throw new BulldogError(
    "server_stopped",
    `The server was stopped. The work is saved; \`bulldog wait ${key}\` resumes it.`,
  );
}

export function printVerdict(issue: IssueView, options: CommonOptions): void {
  print(options, issue.summary, renderVerdict(issue, colorsFor(process.stdout)));
}

/** Shows an issue's work from `after` on, then its verdict, and sets the exit code that goes with it. */
export async function followToVerdict(
  client: BulldogClient,
  key: string,
  options: CommonOptions,
  after?: string,
): Promise<void> {
  const transcript = new Transcript(colorsFor(process.stderr));
  const issue = await watch(client, key, {
    after,
    onEvents: (events) => writeTo(process.stderr, transcript.render(events)),
  });
  await writeTo(process.stderr, `${transcript.endLine()}\n`);
  printVerdict(issue, options);
  process.exitCode = exitCodeOfIssue(issue);
}
