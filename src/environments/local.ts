import type { ChildProcess } from "node:child_process";
import { liveDaemon, startDaemon } from "../host/daemon.ts";
import type { Home } from "../host/home.ts";
import { endProcess } from "../host/processes.ts";
import type { Environment } from "./environment.ts";

const RESTART_PAUSE_MS = 250;
/** After a runner that failed by itself, as the next one is likely to. */
const FAILURE_PAUSE_MS = 5000;

/** The server's own machine. Its runner shares the server's home, and dials the server itself. */
export class LocalEnvironment implements Environment {
  readonly #home: Home;
  #child: ChildProcess | undefined;
  #launchedAt = 0;

  constructor(home: Home) {
    this.#home = home;
  }

  get runnerPid(): number | null {
    const isStarting = this.#child?.exitCode === null && this.#child.signalCode === null;
    return liveDaemon(this.#home, "runner")?.pid ?? (isStarting ? (this.#child?.pid ?? null) : null);
  }

  async adopt(): Promise<boolean> {
    return this.runnerPid !== null;
  }

  async launch(ticket: string): Promise<void> {
    this.#launchedAt = Date.now();
    this.#child = startDaemon(this.#home, "runner", { BULLDOG_RUNNER_TICKET: ticket });
  }

  /** It needs no database, so the runner can boot while the server does. */
  async ensureRunner(issueTicket: () => string): Promise<void> {
    const pause = this.#child?.exitCode === 1 ? FAILURE_PAUSE_MS : RESTART_PAUSE_MS;
    if (!(await this.adopt()) && Date.now() - this.#launchedAt >= pause) await this.launch(issueTicket());
  }

  /** Ends a runner that this server started and will never admit. */
  abandonStart(): void {
    this.#child?.kill();
  }

  async release(): Promise<void> {
    const runner = liveDaemon(this.#home, "runner");
    if (runner) await endProcess(runner, 5000);
  }
}
