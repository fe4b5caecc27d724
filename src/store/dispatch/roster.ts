// Which runners may take an issue, or else why none can.
import { describeMismatch, LOCAL, labelsFor, placeOf, STANDING } from "../../protocol/place.ts";
import type { Delay } from "../../protocol/spend.ts";
import { isLinked, type LoadedRunner, loadRunners, profileOf } from "../fleet/runners.ts";
import { type Db, fromNow, type Row } from "../tables.ts";

/** How long an issue waits for the runner that holds its checkout, while that one is full or away. */
const AFFINITY_MS = 60_000;

/** `since` is when the issue became due. */
export type Seeker = Pick<Row<"issues">, "company_id" | "place" | "runner_id"> & { since: string };

export interface Viewpoint {
  isTeam?: boolean;
  /** The runners that this server has on the line. */
  runnerIds?: string[];
}

function awaitRunner(place: string, reason: string): Delay {
  const [kind, ...labels] = labelsFor(place);
  const start = ["bulldog runner --connect URL", ...labels].join(" --label ");
  return { code: "runner", reason, command: kind === `env:${STANDING}` ? start : "bulldog runners" };
}

/** Every runner and its load, as they stood when they were read. */
export class Roster {
  readonly #runners: LoadedRunner[];
  readonly #viewpoint: Viewpoint;

  private constructor(runners: LoadedRunner[], viewpoint: Viewpoint) {
    this.#runners = runners.sort((one, other) => one.running - other.running);
    this.#viewpoint = viewpoint;
  }

  static async read(db: Db, viewpoint: Viewpoint): Promise<Roster> {
    return new Roster(await loadRunners(db), viewpoint);
  }

  hasCapacity(runnerId: string): boolean {
    return this.#runners.some(({ id, capacity }) => id === runnerId && capacity !== null);
  }

  /** Returns the ids of the runners that may take it now, the least loaded first. */
  judge(seeker: Seeker): string[] | Delay {
    const { isTeam = false, runnerIds = [] } = this.#viewpoint;
    const [place, recently] = [placeOf(seeker.place, isTeam), fromNow(-AFFINITY_MS)];
    const fitting = this.#runners.filter(
      ({ id, company_id, labels_json, seen_at }) =>
        (company_id ?? seeker.company_id) === seeker.company_id &&
        (seen_at > recently || runnerIds.includes(id)) &&
        labelsFor(place).every((label) => JSON.parse(labels_json).includes(label)),
    );
    const ready = fitting.filter(({ state }) => state === "ready");
    const linked = ready.filter((runner) => isLinked(runner) || runnerIds.includes(runner.id));
    const free = linked.filter(({ running, capacity }) => running < (capacity ?? Infinity)).map(({ id }) => id);
    // A local server starts its own runner, so there is nothing to tell.
    if (place === LOCAL && !isTeam) return free;
    const holder = ready.find(({ id }) => id === seeker.runner_id);
    if (holder && free.includes(holder.id)) return [holder.id];
    if (holder && seeker.since > recently)
      return { code: "runner", reason: "Waiting for the runner that has its checkout.", command: "bulldog runners" };
    if (free.length > 0) return free;
    if (linked.length > 0) return awaitRunner(place, `Every runner for --on ${place} is full.`);
    const mismatched = ready.length === 0 && fitting.find(({ state }) => state === "mismatched");
    if (!mismatched) return awaitRunner(place, `No runner for --on ${place} is connected.`);
    const { version = null, serverVersion = null } = profileOf(mismatched);
    return { code: "runner_version", ...describeMismatch(version, serverVersion) };
  }
}
