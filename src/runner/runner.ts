import type { Home } from "../host/home.ts";
import { log } from "../host/log.ts";
import { endTree } from "../host/processes.ts";
import { deferred } from "../protocol/deferred.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import type { CommandResult } from "../protocol/link.ts";
import { failedCompletion } from "../protocol/port.ts";
import type { PrpCommand } from "../protocol/prp/command.ts";
import { type RunInput, runInput } from "../protocol/run-input.ts";
import { type JobContext, runJob } from "./job.ts";
import { Link, type LinkOptions } from "./link.ts";
import { createLinkPort } from "./link-port.ts";
import type { Outbox } from "./outbox.ts";

interface LiveRun {
  abort: AbortController;
  /** Resolves once the run's completion is in the outbox. */
  journaled: Promise<void>;
}

const cancellation = (): BulldogError => new BulldogError("cancelled", "The run was cancelled.");

/** Serves the runs of one host. It obeys the server's commands, and carries on while the server is away. */
export class Runner {
  readonly link: Link;
  readonly #home: Home;
  readonly #outbox: Outbox;
  readonly #runs = new Map<string, LiveRun>();
  #isStopping = false;

  constructor(home: Home, options: Omit<LinkOptions, "onCommand">) {
    this.#home = home;
    this.#outbox = options.outbox;
    this.link = new Link({ ...options, onCommand: (runId, command) => this.#obey(runId, command) });
    for (const { id, input, outcome, cancelled } of this.#outbox.openRuns()) {
      this.#start(JSON.parse(input), { outcome: JSON.parse(outcome ?? "null") });
      if (cancelled) this.#runs.get(id)?.abort.abort(cancellation());
    }
  }

  get isIdle(): boolean {
    return this.#runs.size === 0;
  }

  /** Ends every run with its work saved. The server starts each again. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    const runs = [...this.#runs.values()];
    for (const { abort } of runs) abort.abort(new BulldogError("runner_stopped", "Bulldog was stopped."));
    await Promise.all(runs.map(({ journaled }) => journaled));
    await this.link.drained();
    this.link.close();
  }

  /** A command's effect and its result are journaled together, so one that is sent again changes nothing. */
  #obey(runId: string, { commandId, type, payload }: PrpCommand): void {
    const answer = (result: Omit<CommandResult, "commandId">, effect?: () => void): void =>
      void this.link.call(runId, "commandResult", { commandId, ...result }, effect);
    if (type === "run.cancel") {
      answer({ status: "completed" }, () => this.#outbox.cancelRun(runId));
      this.#runs.get(runId)?.abort.abort(cancellation());
    } else if (type !== "run.prepare") answer({ status: "rejected", detail: `This runner does not know ${type}.` });
    else if (this.#outbox.knownRunIds().includes(runId)) answer({ status: "completed" });
    else if (!this.#isStopping) {
      const { data, error } = runInput.safeParse(payload);
      if (error) answer({ status: "rejected", detail: error.message });
      else {
        answer({ status: "completed" }, () => this.#outbox.addRun(runId, data));
        this.#start(data);
      }
    }
  }

  #start(input: RunInput, recovered?: JobContext["recovered"]): void {
    const { runId } = input.session.identity;
    const abort = new AbortController();
    const journaled = deferred();
    const close = (): void => {
      this.#outbox.removeRun(runId);
      this.#runs.delete(runId);
      journaled.resolve();
    };
    this.#runs.set(runId, { abort, journaled: journaled.promise });
    const port = createLinkPort(this.link, close);
    const checkpoint = (outcome: unknown): void => this.#outbox.checkpointRun(runId, outcome);
    runJob({ home: this.#home, port, input, signal: abort.signal, recovered, checkpoint })
      .catch(async (error) => {
        log(`Run ${runId} could not be completed`, error);
        await endTree(runId);
        await this.link.call(runId, "completeRun", failedCompletion(toFailure(error)), close);
      })
      .catch((error) => log(`Run ${runId} could not be marked as failed`, error));
  }
}
