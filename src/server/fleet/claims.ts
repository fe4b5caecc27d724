import { claim, release } from "../../store/fleet/claims.ts";
import type { Context } from "../context.ts";

/** How long the work of a replica that died waits for another. */
const CLAIM_MS = 10_000;

const REPLICA: string = crypto.randomUUID();

/**
 * Does `work` unless another replica is at it. A claim saves effort and proves nothing: after a stall or an outage
 * another may have it before `lost` says so, and so `work` must still lock what it changes.
 */
export async function whileClaimed(
  { db, isTeam }: Context,
  name: string,
  work: (lost: AbortSignal) => Promise<unknown>,
): Promise<void> {
  const lost = new AbortController();
  if (!isTeam) return void (await work(lost.signal));
  const hold = (): Promise<boolean> => claim(db, name, REPLICA, CLAIM_MS);
  if (!(await hold())) return;
  const renew = async (): Promise<unknown> => (await hold()) || lost.abort();
  const renewal = setInterval(() => renew().catch(() => {}), CLAIM_MS / 4);
  await work(lost.signal).finally(() => {
    clearInterval(renewal);
    return release(db, name, REPLICA);
  });
}
