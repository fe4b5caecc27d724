import type { BulldogClient } from "../client/client.ts";
import { isTerminal } from "../protocol/authority.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import type { RequestView } from "../protocol/people.ts";
import type { StoredEvent } from "../protocol/prp/event.ts";
import { pendingRequests } from "../protocol/requests.ts";
import { cursorAfter, type IssueView, isSettled } from "../protocol/views.ts";
import { describeWait } from "../protocol/wording.ts";
import { exitCodeOfIssue } from "./exit.ts";
import { type CommonOptions, canAsk, colorsFor, print, progress, writeTo } from "./output.ts";
import { isRemote } from "./remote.ts";
import { parseAnswers, readAnswers } from "./render/questions.ts";
import { Transcript } from "./render/transcript.ts";
import { renderVerdict } from "./render/verdict.ts";

export interface Watch {
  after?: string;
  onEvents?(events: StoredEvent[]): Promise<void>;
  /** By default, until the issue ends or needs a person. */
  until?(issue: IssueView): boolean;
  signal?: AbortSignal;
  /** Says nothing of why the issue waits. */
  isQuiet?: boolean;
}

/** Tells each time that an issue which another waits for needs a person, who would otherwise never hear of it. */
function watchBlocker(client: BulldogClient, key: string, signal: AbortSignal): void {
  let told: string | undefined;
  const until = (blocker: IssueView): boolean => {
    const verdict = blocker.path && isSettled(blocker) ? renderVerdict(blocker, colorsFor(process.stderr)) : undefined;
    if (verdict && verdict !== told) progress(`Issue ${key} needs you first.\n${verdict}`);
    told = verdict;
    return isTerminal(blocker.status);
  };
  client
    .getIssue(key)
    .then((blocker) => watch(client, key, { after: cursorAfter(blocker), until, signal, isQuiet: true }))
    .catch(() => {});
}

export async function watch(client: BulldogClient, key: string, options: Watch): Promise<IssueView> {
  const { after, onEvents, until = isSettled, isQuiet } = options;
  const over = new AbortController();
  const signal = AbortSignal.any([over.signal, options.signal ?? over.signal]);
  const blockers = new Set<string>();
  let told: string | undefined;
  const tell = (news: string | undefined): void => {
    if (news && news !== told && !isQuiet) progress(news);
    told = news;
  };
  try {
    for await (const update of client.follow(key, { after, signal })) {
      if (update.type === "stopping") break;
      if (update.type === "disconnected") tell("Lost the server. Reconnecting.");
      else if (update.type === "events") await onEvents?.(update.events);
      else if (until(update.issue)) return update.issue;
      else {
        tell(describeWait(update.issue));
        for (const blocker of update.issue.waitsFor) {
          if (!blockers.has(blocker)) watchBlocker(client, blocker, signal);
          blockers.add(blocker);
        }
      }
    }
  } finally {
    over.abort();
  }
  throw new BulldogError(
    "server_stopped",
    `The server was stopped. The work is saved; \`bulldog wait ${key}\` resumes it.`,
  );
}

export function printVerdict(issue: IssueView, options: CommonOptions): void {
  print(options, issue.summary, renderVerdict(issue, colorsFor(process.stdout)));
}

/** Ends `run` or `wait`: the branch is in the repository before the verdict is printed. */
export async function conclude(client: BulldogClient, issue: IssueView, options: CommonOptions): Promise<void> {
  if (isRemote()) await (await import("./objects.ts")).bringBranch(client, issue);
  printVerdict(issue, options);
  process.exitCode = exitCodeOfIssue(issue);
}

/** Asks in the terminal. Returns false if the person leaves the question open, and true once anyone has answered. */
async function askInline(client: BulldogClient, issue: IssueView, request: RequestView): Promise<boolean> {
  const [over, answered] = [new AbortController(), new AbortController()];
  const until = ({ interactions }: IssueView): boolean => !interactions.some(({ id }) => id === request.id);
  const stop = (): void => answered.abort();
  watch(client, issue.key, { after: cursorAfter(issue), until, signal: over.signal }).then(stop, stop);
  try {
    for (;;) {
      const typed = await readAnswers(request, answered.signal);
      if (!typed) return answered.signal.aborted;
      try {
        await client.answer(issue.id, { requestId: request.id, answers: parseAnswers(request, typed) });
        return true;
      } catch (error) {
        const { code, message } = toFailure(error);
        progress(message);
        if (code !== "bad_request" && code !== "bad_usage") return answered.signal.aborted;
      }
    }
  } finally {
    over.abort();
  }
}

/** Shows an issue's work from `after` on, then its verdict, and sets the exit code that goes with it. */
export async function followToVerdict(
  client: BulldogClient,
  key: string,
  options: CommonOptions,
  after?: string,
): Promise<void> {
  const transcript = new Transcript(colorsFor(process.stderr));
  const onEvents = (events: StoredEvent[]): Promise<void> => writeTo(process.stderr, transcript.render(events));
  for (let cursor = after; ; ) {
    const issue = await watch(client, key, { after: cursor, onEvents });
    await writeTo(process.stderr, `${transcript.endLine()}\n`);
    const { path, interactions } = issue;
    const [request] = pendingRequests(
      interactions.filter(({ id, gate }) => !gate && path?.kind === "interaction" && id === path.id),
    );
    if (!request || !canAsk() || !(await askInline(client, issue, request))) return conclude(client, issue, options);
    cursor = cursorAfter(issue);
  }
}
