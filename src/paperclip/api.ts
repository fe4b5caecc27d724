import { BulldogError } from "../protocol/errors.ts";
import { clip } from "../protocol/text.ts";
import type { Execution } from "./contract.ts";

const TIMEOUT_MS = 30_000;

/** Calls Paperclip as the run's agent. `path` lies under the run's issue. */
export async function callPaperclip<T>(
  { context, authToken }: Execution,
  method: string,
  path: string,
  body?: object,
): Promise<T> {
  const response = await fetch(`${process.env.PAPERCLIP_API_URL}/api/issues/${context.paperclipIssue?.id}${path}`, {
    method,
    headers: { authorization: `Bearer ${authToken}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response.json() as Promise<T>;
  const answer = clip(await response.text(), 500);
  throw new BulldogError("paperclip_refused", `Paperclip answered ${response.status}: ${answer}`);
}
