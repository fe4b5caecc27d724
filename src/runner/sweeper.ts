import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../host/home.ts";
import { log } from "../host/log.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import { AgentRoom } from "../workspace/agent-room.ts";
import { removeFolder } from "../workspace/checkout.ts";
import type { Link } from "./link.ts";

/** After a run. The decision on it takes a moment. */
const SOON_MS = [1000, 3000, 10_000];
const SWEEP_MS = 60_000;

/** Removes the checkouts of ended issues. Each is saved to the store first, so none takes work with it. */
export class Sweeper {
  readonly #home: Home;
  readonly #link: Link;
  /** By issue, how many runs are open. */
  readonly #uses = new Map<string, number>();
  #sweep: Promise<void> = Promise.resolve();

  constructor(home: Home, link: Link) {
    this.#home = home;
    this.#link = link;
    setInterval(() => this.#soon(), SWEEP_MS).unref();
  }

  async keeping(issueId: string, run: () => Promise<void>): Promise<void> {
    this.#uses.set(issueId, (this.#uses.get(issueId) ?? 0) + 1);
    if (existsSync(this.#home.work(issueId))) await this.#sweep;
    await run().finally(() => {
      const left = (this.#uses.get(issueId) ?? 0) - 1;
      if (left > 0) this.#uses.set(issueId, left);
      else this.#uses.delete(issueId);
      for (const ms of SOON_MS) setTimeout(() => this.#soon(), ms).unref();
    });
  }

  #soon(): void {
    this.#sweep = this.#sweep.then(() => this.#remove()).catch((error) => log("Old checkouts remain", error));
  }

  async #remove(): Promise<void> {
    const home = this.#home;
    const trash = join(home.root, "trash");
    const ids = existsSync(home.work("")) ? readdirSync(home.work("")) : [];
    if (ids.length === 0 || !this.#link.isConnected) return;
    for (const { id, spec } of (await this.#link.ask("ended", undefined, ids)) as { id: string; spec: IssueSpec }[]) {
      if (this.#uses.has(id)) continue;
      const room = new AgentRoom({ home, issueId: id, spec, variables: {}, mark: home.mark(id) });
      const discard = async (): Promise<void> => {
        await Promise.all([room.save("Work found in the checkout after its issue ended"), removeFolder(trash)]);
        renameSync(home.work(id), trash);
        await removeFolder(trash);
      };
      await discard().catch((error) => log(`The checkout of issue ${id} remains`, error));
    }
  }
}
