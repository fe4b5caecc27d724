// Launches an environment's runner when work waits for it, keeps its link up, and releases it when it is idle.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Door, RemoteEnvironment } from "../../environments/environment.ts";
import { KINDS, loadKind } from "../../environments/kinds.ts";
import { readState } from "../../host/home.ts";
import { log } from "../../host/log.ts";
import { pickVariables } from "../../host/variables.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Variables } from "../../protocol/issue.ts";
import { isLaunched, labelsFor, type RunnerView } from "../../protocol/place.ts";
import { isWantedAt } from "../../store/dispatch/queue.ts";
import {
  changeEnvironment,
  type EnvironmentRow,
  findEnvironment,
  listEnvironments,
  openIssuesAt,
  parkIssuesAt,
} from "../../store/fleet/environments.ts";
import { issueTicket, listRunners } from "../../store/fleet/runners.ts";
import { fromJson } from "../../store/tables.ts";
import type { Context } from "../context.ts";
import { whileClaimed } from "./claims.ts";
import type { RunnerHub } from "./runner-hub.ts";

const TICK_MS = 500;
/** A local server that is about to leave must release its environments first. */
const IDLE_MS = Math.min(60, Number(process.env.BULLDOG_IDLE_SECONDS ?? 900) / 2) * 1000;
const MAX_PAUSE_MS = 5000;
/** Links in a row that bring no runner, after which the waiting issues are parked. */
const MAX_MISSES = 3;
/** A frozen runner lets the link open, and says nothing. */
const CALL_BACK_MS = 30_000;
const RELEASE_AGAIN_MS = 600_000;

export const PROBING = "probing";

interface Post extends Context {
  /** The default company, as an environment uses the server's own credentials. */
  companyId: string;
  door: Door;
  /** This replica is going, or another replica has taken over. The runner is left as it is. */
  leaving: AbortSignal;
  /** Bulldog is being stopped, so the runner suspends its runs and the environment is released. */
  stopping: AbortSignal;
}

/** Looks after one environment, from when it is first wanted until it has been released. */
class Supervisor {
  readonly #post: Post;
  #row: EnvironmentRow;
  #credentials: Variables = {};
  #busyAt = 0;
  #misses = 0;

  constructor(post: Post, row: EnvironmentRow) {
    this.#post = post;
    this.#row = row;
  }

  async run(): Promise<void> {
    const { leaving, stopping } = this.#post;
    let environment: RemoteEnvironment | undefined;
    while (!leaving.aborted && (await this.#isNeeded())) {
      try {
        environment ??= await this.#open();
        await this.#start(environment);
      } catch (error) {
        if (await this.#park(error)) break;
        await this.#pause();
        continue;
      }
      if (leaving.aborted || stopping.aborted) break;
      const failure = await this.#carry(environment).catch((error) => error);
      if (failure && this.#misses + 1 >= MAX_MISSES && (await this.#park(failure))) break;
      if (failure) await this.#pause();
    }
    if (!leaving.aborted && this.#row.is_up) await this.#release(environment ?? (await this.#open()));
  }

  async #release(environment: RemoteEnvironment): Promise<void> {
    await environment.checkpoint?.();
    await environment.release();
    await this.#change({ is_up: 0 });
  }

  #change(change: Partial<EnvironmentRow>): Promise<void> {
    Object.assign(this.#row, change);
    return changeEnvironment(this.#post.db, this.#row.id, change);
  }

  #pause(): Promise<void> {
    return sleep(Math.min(MAX_PAUSE_MS, 250 * 2 ** this.#misses++));
  }

  /** A run's completion follows its objects, so once no run is open there the server holds all of its work. */
  async #isNeeded(): Promise<boolean> {
    if (this.#post.stopping.aborted) return false;
    const row = await findEnvironment(this.#post.db, this.#row.name);
    if (row?.id !== this.#row.id) return false;
    this.#row = row;
    if (await isWantedAt(this.#post.db, row.name)) this.#busyAt = Date.now();
    return row.probe === PROBING || Date.now() - this.#busyAt < IDLE_MS;
  }

  async #open(): Promise<RemoteEnvironment> {
    const { id, kind, config_json } = this.#row;
    const { config, open } = await loadKind(kind);
    const state = {
      read: async <T>() => fromJson<T>(this.#row.state_json) ?? undefined,
      write: (value: unknown) => this.#change({ state_json: JSON.stringify(value ?? null) }),
    };
    await this.#refreshCredentials();
    const credentials = (): Variables => this.#credentials;
    return open({ id, config: config.parse(JSON.parse(config_json)), home: this.#post.home, credentials, state });
  }

  /** A local server has them from the shell that last asked for a probe, or made or moved an issue. */
  async #refreshCredentials(): Promise<void> {
    const { db, home, isTeam } = this.#post;
    const [latest = this.#row] = await openIssuesAt(db, this.#row.name);
    const [probed, captured] = [this.#row.id, latest.id].map((id) => readState<Variables>(home.variables(id)));
    const source = isTeam ? process.env : (probed ?? captured ?? this.#credentials);
    this.#credentials = pickVariables(source, KINDS[this.#row.kind]?.variables ?? []);
  }

  async #start(environment: RemoteEnvironment): Promise<void> {
    const { db, companyId, leaving, stopping } = this.#post;
    await this.#refreshCredentials();
    const isAlive = await environment.adopt();
    await this.#change({ is_up: 1 });
    if (isAlive) return;
    await environment.prepare?.();
    // By now the runner there may be another replica's.
    if (leaving.aborted || stopping.aborted) return;
    await environment.launch(await issueTicket(db, { companyId, labels: labelsFor(this.#row.name) }));
  }

  /** Carries the link until it drops or is no longer needed. Rejects if it brought no runner. */
  async #carry(environment: RemoteEnvironment): Promise<void> {
    const { door, leaving, stopping } = this.#post;
    const [over, began] = [new AbortController(), Date.now()];
    const link = environment.connect(door, over.signal).finally(() => over.abort());
    link.catch(() => {});
    let isLinked = false;
    const look = async (): Promise<boolean> => {
      const runner = (!isLinked || this.#row.probe === PROBING) && (await this.#runnerSeen(began));
      if (runner) {
        await this.#change({ facts_json: JSON.stringify(runner.facts), probe: null });
        [isLinked, this.#misses] = [true, 0];
      }
      return this.#isNeeded();
    };
    const hasFailed = (): boolean => over.signal.aborted || (!isLinked && Date.now() - began > CALL_BACK_MS);
    // While the database is away, nothing says that the link may go.
    while (!hasFailed() && !leaving.aborted && (await look().catch(() => true)))
      await sleep(isLinked ? TICK_MS : TICK_MS / 5, undefined, { signal: over.signal }).catch(() => {});
    const [hasDropped, isMiss] = [over.signal.aborted, hasFailed() && !isLinked];
    // While the link is still up, so that the server gets the work of the runs that this suspends.
    if (stopping.aborted && isLinked) await this.#release(environment);
    over.abort();
    await link.catch((error) => hasDropped && Promise.reject(error));
    if (isMiss) throw new Error("Its runner did not call back. See homes/*/runner.log in Bulldog's folder there.");
  }

  async #runnerSeen(since: number): Promise<RunnerView | undefined> {
    const [label = ""] = labelsFor(this.#row.name);
    return (await listRunners(this.#post.db, this.#post.companyId)).find(
      ({ labels, state, seenAt }) => labels.includes(label) && state !== "away" && Date.parse(seenAt) >= since,
    );
  }

  /** Returns false while a run is open there: its runner may be at work behind a broken network. */
  async #park(error: unknown): Promise<boolean> {
    const { db, changes } = this.#post;
    const { name } = this.#row;
    const reason = `${name} cannot be used. ${toFailure(error).message}`;
    log(reason);
    if (this.#row.probe === PROBING) await this.#change({ probe: JSON.stringify(reason) });
    if ((await openIssuesAt(db, name)).some(({ checkout_run_id }) => checkout_run_id)) return false;
    for (const issueId of await parkIssuesAt(db, name, reason)) changes.state(issueId);
    return true;
  }
}

/** Returns the function that suspends every environment's runs, and resolves once all are released. */
export function superviseEnvironments(context: Context, hub: RunnerHub, companyId: string): () => Promise<unknown> {
  const { db, changes } = context;
  // Nothing but the link comes through this door.
  const entry = hub.serve(createServer((_, response) => response.destroy()));
  const door: Door = { accept: (stream) => void entry.emit("connection", stream) };
  const [leave, stop] = [new AbortController(), new AbortController()];
  changes.once("leaving", () => leave.abort());
  const [supervised, failedAt] = [new Map<string, Promise<void>>(), new Map<string, number>()];
  const supervise = (row: EnvironmentRow): Promise<void> =>
    whileClaimed(context, `environment ${row.id}`, (lost) => {
      const leaving = AbortSignal.any([leave.signal, lost]);
      return new Supervisor({ ...context, companyId, door, leaving, stopping: stop.signal }, row).run();
    })
      .catch((error) => {
        failedAt.set(row.id, Date.now());
        log(`${row.name} could not be looked after`, error);
      })
      .finally(() => supervised.delete(row.id));
  const look = async (): Promise<void> => {
    for (const row of await listEnvironments(db)) {
      if (supervised.has(row.id) || !isLaunched(row.name)) continue;
      const isLeftUp = row.is_up && Date.now() - (failedAt.get(row.id) ?? 0) > RELEASE_AGAIN_MS;
      if (isLeftUp || row.probe === PROBING || (await isWantedAt(db, row.name))) supervised.set(row.id, supervise(row));
    }
  };
  void (async () => {
    for (; !leave.signal.aborted && !stop.signal.aborted; await sleep(TICK_MS, undefined, { ref: false }))
      await look().catch((error) => log("The environments could not be read", error));
  })();
  return () => {
    stop.abort();
    return Promise.all(supervised.values());
  };
}
