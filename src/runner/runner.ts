import * as z from "zod";
import type { Home } from "../host/home.ts";
import { log } from "../host/log.ts";
import { endTree } from "../host/processes.ts";
import { type Deferred, deferred } from "../protocol/deferred.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import type { CommandResult } from "../protocol/link.ts";
import { isLocal } from "../protocol/place.ts";
import { failedCompletion } from "../protocol/port.ts";
import type { PrpCommand } from "../protocol/prp/command.ts";
import { type RunInput, runInput } from "../protocol/run-input.ts";
import { Away } from "./away.ts";
import { releaseSessions } from "./hosted.ts";
import { type JobContext, runJob } from "./job.ts";
import { Link, type LinkOptions } from "./link.ts";
import { createLinkPort } from "./link-port.ts";
import type { OpenRun, Outbox } from "./outbox.ts";
import { Sweeper } from "./sweeper.ts";

/** A run that this many runners have left open may be what kills them. */
const MAX_RECOVERIES = 10;

interface LiveRun {
  abort: AbortController;
  /** Resolves once the run's completion is in the outbox, or the run is left for the next runner. */
  settled: Promise<void>;
  /** A command that comes before the run can take it waits here. Resolves with nothing if it never can. */
  handler: Deferred<Parameters<JobContext["onCommand"]>[0] | undefined>;
}

type Verdict = Omit<CommandResult, "commandId">;

const cancellation = (): BulldogError => new BulldogError("cancelled", "The run was cancelled.");

/** Serves the runs of one host. It obeys the server's commands, and carries on while the server is away. */
export class Runner {
  readonly link: Link;
  readonly #home: Home;
  readonly #outbox: Outbox;
  readonly #runs = new Map<string, LiveRun>();
  #lastCommand: Promise<unknown> = Promise.resolve();
  #isStopping = false;
  #sweeper: Sweeper | undefined;

  constructor(home: Home, options: Omit<LinkOptions, "onCommand">) {
    this.#home = home;
    this.#outbox = options.outbox;
    this.link = new Link({ ...options, onCommand: (runId, command) => this.#take(runId, command) });
    for (const { runId, commandId } of this.#outbox.unansweredCommands()) {
      void this.#answer(runId, commandId, { status: "indeterminate", detail: "The runner ended while obeying it." });
    }
    for (const run of this.#outbox.openRuns()) this.#recover(run);
  }

  get isIdle(): boolean {
    return this.#runs.size === 0;
  }

  /** Suspends every run with its work saved. A turn is started again later, and so are unfinished checks. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    const reason = new BulldogError("runner_stopped", "Bulldog was stopped.");
    const runs = [...this.#runs.values()];
    for (const { abort } of runs) abort.abort(reason);
    await Promise.all(runs.map(({ settled }) => settled));
    await this.link.drained();
    this.link.close();
  }

  #take(runId: string, command: PrpCommand): void {
    // Not even a full disk holds up a cancel.
    if (command.type === "run.cancel") this.#runs.get(runId)?.abort.abort(cancellation());
    this.#lastCommand = this.#lastCommand
      .then(() => this.#obey(runId, command))
      .catch((error) => log(`The command ${command.type} could not be journaled`, error, { runId }));
  }

  #answer(runId: string, commandId: string, verdict: Verdict, effect?: () => void): Promise<unknown> {
    return this.link.journal(runId, [["commandResult", { commandId, ...verdict }]], () => {
      this.#outbox.markCommand(commandId, runId, "answered");
      effect?.();
    });
  }

  /** A command is journaled with its effect, or else before it, so one that is sent again changes nothing. */
  async #obey(runId: string, command: PrpCommand): Promise<void> {
    const { commandId, type, payload } = command;
    if (this.#isStopping || this.#outbox.hasCommand(commandId)) return;
    const answer = (verdict: Verdict, effect?: () => void): Promise<unknown> =>
      this.#answer(runId, commandId, verdict, effect);
    if (type === "run.prepare") {
      const { data, error } = runInput.safeParse(payload);
      if (error) return void (await answer({ status: "rejected", detail: error.message }));
      await answer({ status: "completed" }, () => this.#outbox.addRun(runId, data));
      if (!this.#isStopping) this.#start(data);
    } else if (type === "run.cancel") {
      this.#runs.get(runId)?.abort.abort(cancellation());
      await answer({ status: "completed" }, () => this.#outbox.cancelRun(runId));
    } else if (type === "session.destroy") {
      // It is safe to repeat, so it is journaled only once it is done.
      void Promise.resolve(this.#runs.get(runId)?.settled)
        .then(() => releaseSessions(this.#home, z.uuid().parse(payload.issueId)))
        .catch((error) => log("Hosted sessions could not be released", error))
        .then(() => answer({ status: "completed" }));
    } else {
      await this.#outbox.write(() => this.#outbox.markCommand(commandId, runId, "taken"));
      void this.#perform(runId, command).then(answer);
    }
  }

  async #perform(runId: string, command: PrpCommand): Promise<Verdict> {
    const handle = await this.#runs.get(runId)?.handler.promise;
    if (!handle) return { status: "rejected", detail: "The run is over." };
    try {
      await handle(command);
      return { status: "completed" };
    } catch (error) {
      return { status: "rejected", detail: toFailure(error).message };
    }
  }

  #recover({ id, input, outcome, cancelled, recoveries }: OpenRun): void {
    try {
      if (recoveries > MAX_RECOVERIES) throw new Error(`${MAX_RECOVERIES} runners in a row ended during it.`);
      this.#start(JSON.parse(input), { outcome: JSON.parse(outcome ?? "null") });
      if (cancelled) this.#runs.get(id)?.abort.abort(cancellation());
    } catch (error) {
      void this.#fail(id, new BulldogError("runner_lost", `The run cannot be taken up: ${toFailure(error).message}`));
    }
  }

  async #fail(runId: string, error: unknown): Promise<void> {
    log("A run could not be completed", error, { runId });
    const completion = failedCompletion(toFailure(error));
    await this.link.journal(runId, [["completeRun", completion]], () => this.#outbox.removeRun(runId));
  }

  #start(input: RunInput, recovered?: JobContext["recovered"]): void {
    const { runId, issueId } = input.session.identity;
    const [abort, ending, settled] = [new AbortController(), new AbortController(), deferred()];
    const run: LiveRun = { abort, settled: settled.promise, handler: deferred() };
    const settle = (): void => {
      this.#runs.delete(runId);
      run.handler.resolve(undefined);
      settled.resolve();
    };
    this.#runs.set(runId, run);
    const withCompletion = (): void => this.#outbox.removeRun(runId);
    const context: JobContext = {
      home: this.#home,
      port: createLinkPort(this.link, { ending: ending.signal, withCompletion, onCompleted: settle }),
      input,
      away: isLocal(input.spec.on) ? undefined : new Away(this.#home, this.link, input),
      signal: abort.signal,
      recovered,
      checkpoint: (outcome) => this.#outbox.write(() => this.#outbox.checkpointRun(runId, outcome)),
      ending: () => ending.abort(),
      onCommand: run.handler.resolve,
    };
    if (context.away) this.#sweeper ??= new Sweeper(this.#home, this.link);
    (this.#sweeper?.keeping(issueId, () => runJob(context)) ?? runJob(context))
      .catch(async (error) => {
        // The server itself ends a run whose completion it refuses.
        if (!this.#runs.has(runId) || toFailure(error).code === "runner_stopped") return;
        await endTree(this.#home.mark(issueId, runId)).finally(() => this.#fail(runId, error));
      })
      .catch((error) => log("A run did not end cleanly", error, { issueId, runId }))
      .finally(settle);
  }
}
