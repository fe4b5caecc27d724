// Follows many issues at once, for a campaign and for a race.
import type { BulldogClient } from "../client/client.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { StoredEvent } from "../protocol/prp/event.ts";
import type { IssueView } from "../protocol/views.ts";

/** Works through `items` in order, `width` at a time. */
export async function fanOut<T>(items: T[], width: number, work: (item: T) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  const worker = async (): Promise<void> => {
    for (const item of queue) await work(item);
  };
  await Promise.all(items.slice(0, width).map(worker));
}

/** Follows an issue from its first event, through a crash of the server too, until `until` holds. */
export async function follow(
  client: BulldogClient,
  name: string,
  until: (issue: IssueView) => boolean,
  onEvents?: (events: StoredEvent[]) => unknown,
): Promise<IssueView> {
  for await (const update of client.follow(name)) {
    if (update.type === "stopping") break;
    if (update.type === "events") await onEvents?.(update.events);
    if (update.type === "issue" && until(update.issue)) return update.issue;
  }
  throw new BulldogError(
    "server_stopped",
    "The server was stopped. The work is saved, and resumes at the next command.",
  );
}
