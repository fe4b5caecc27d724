// A runner that a person or Kubernetes starts, and that serves one company of a team server.
import { setTimeout as sleep } from "node:timers/promises";
import { Home } from "../host/home.ts";
import { VERSION } from "../host/install.ts";
import { log } from "../host/log.ts";
import { endTree, TREE_VARIABLE } from "../host/processes.ts";
import { tryLock } from "../host/sqlite.ts";
import { BulldogError } from "../protocol/errors.ts";
import { describeMismatch } from "../protocol/place.ts";
import type { LinkOptions } from "./link.ts";
import { openOutbox } from "./open-outbox.ts";
import { Runner } from "./runner.ts";

const POLL_MS = 100;
const RECONNECT_MS = 1000;
const STOP_DEADLINE_MS = 25_000;
/** How long a drained runner waits for its server to say that no run is on the way. */
const FAREWELL_POLLS = 30;

/** The local runner may use the same folder. Each ends the processes that bear its mark, so the marks must differ. */
export class StandingHome extends Home {
  override mark(...ids: Parameters<Home["mark"]>): string {
    return `standing-${super.mark(...ids)}`;
  }
}

export interface StandingOptions extends Pick<LinkOptions, "profile"> {
  url: string;
  token: string;
  onJoined(runnerId: string): void;
}

export class StandingRunner {
  readonly #home: StandingHome;
  readonly #options: StandingOptions;
  #runner: Runner | undefined;
  #wish: "serve" | "drain" | "suspend" = "serve";

  constructor(home: StandingHome, options: StandingOptions) {
    this.#home = home;
    this.#options = options;
  }

  /** Why it takes no run now, if it does not. */
  get unready(): string | undefined {
    if (this.#wish !== "serve") return "draining";
    return this.#runner?.link.isConnected ? undefined : "no_server";
  }

  /** Drains. Asked again, it suspends its runs, which go on when it is next started. */
  leave(): void {
    log(this.#wish === "serve" ? "Draining. A second signal suspends the runs" : "Suspending the runs");
    this.#wish = this.#wish === "serve" ? "drain" : "suspend";
    this.#runner?.link.drain();
  }

  /** Resolves once it has left. */
  async serve(): Promise<void> {
    const home = this.#home;
    if (!tryLock(home.file("standing.lock")))
      throw new BulldogError("bad_usage", `Another runner uses ${home.root}. Give this one its own BULLDOG_HOME.`);
    await endTree(home.mark()).catch((error) => log("Old processes remain", error));
    process.env[TREE_VARIABLE] = home.mark();
    while ((await this.#serveLease()) === "fenced" && this.#wish === "serve") {
      log("The server has fenced this runner, so it joins anew");
      await sleep(RECONNECT_MS);
    }
  }

  async #serveLease(): Promise<"fenced" | "left"> {
    const { url, token, profile, onJoined } = this.#options;
    // Apart from the local runner's outbox, whose calls are for another server.
    const outbox = openOutbox(this.#home.file("standing.db"));
    const heard: { version?: string; isRefused?: boolean; isDrained?: boolean } = {};
    const runner = new Runner(this.#home, {
      ...{ outbox, profile, ticket: token, serverUrl: () => url, reconnectMs: RECONNECT_MS },
      onRefused: () => Object.assign(heard, { isRefused: true }),
      onDrained: () => Object.assign(heard, { isDrained: true }),
      onWelcome(version) {
        if (!heard.version) onJoined(outbox.runnerId);
        Object.assign(heard, { version, isDrained: false });
      },
    });
    this.#runner = runner;
    if (this.#wish !== "serve") runner.link.drain();
    for (let alone = 0; !heard.isRefused && this.#wish !== "suspend"; await sleep(POLL_MS)) {
      const isEmpty = runner.isIdle && runner.link.isEmpty;
      alone = isEmpty && this.#wish === "drain" && !runner.link.isConnected ? alone + 1 : 0;
      if ((isEmpty && heard.isDrained) || alone > FAREWELL_POLLS) break;
    }
    // Whatever is unsent by then waits in the outbox.
    await Promise.race([runner.stop(), sleep(STOP_DEADLINE_MS, undefined, { ref: false })]);
    if (heard.isRefused && !heard.version) {
      const fix = "Make one with `bulldog token create NAME --scope runner`. A home serves one company for good.";
      throw new BulldogError("unauthorized", `The server refused BULLDOG_TOKEN as this runner's token. ${fix}`);
    }
    if (heard.isRefused) return "fenced";
    if (this.#wish !== "serve") return "left";
    // Unasked, a server lets go only of a runner whose version is not its own.
    const { reason, command } = describeMismatch(VERSION, heard.version ?? null);
    throw new BulldogError("version_mismatch", `${reason} Run: ${command}`);
  }
}
