import { claim, release } from "../store/claims.ts";
import type { Context } from "./context.ts";

/** How long the work of a replica that died waits for another. */
const CLAIM_MS = 10_000;

export const REPLICA: string = crypto.randomUUID();

/**
 * Does `work` unless another replica is at it. A claim saves effort and proves nothing: a replica that stalls loses
 * it unawares, so `work` must still lock what it changes.
 */
export async function whileClaimed({ db, isTeam }: Context, name: string, work: () => Promise<unknown>): Promise<void> {
  if (!isTeam) return void (await work());
  const hold = (): Promise<boolean> => claim(db, name, REPLICA, CLAIM_MS);
  if (!(await hold())) return;
  const renewal = setInterval(() => hold().catch(() => {}), CLAIM_MS / 4);
  await work().finally(() => {
    clearInterval(renewal);
    return release(db, name, REPLICA);
  });
}
