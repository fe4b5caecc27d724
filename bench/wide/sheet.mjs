// Times of named pieces of work, and their comparison between a small input and a large one.
import { readFileSync } from "node:fs";
import { timed } from "../support.mjs";

/** CPU time in milliseconds, to the nearest ten: a process's `own`, and that of the `children` that it has reaped. */
export function cpuOf(pid) {
  const [user, system, ...reaped] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 15);
  return { own: 10 * (Number(user) + Number(system)), children: 10 * (Number(reaped[0]) + Number(reaped[1])) };
}

export class Sheet {
  /** `{ ms, cpu, megabytes }` by name. A name is what was timed, and after a comma which case of it. */
  entries = new Map();
  /** The background processes whose CPU time counts, besides that of the commands. */
  pids = [];

  #cpu() {
    const each = this.pids.map(cpuOf).map(({ own, children }) => own + children);
    return each.reduce((sum, ms) => sum + ms, cpuOf("self").children);
  }

  /** `work` gets the entry, to add its peak memory. */
  async time(name, work) {
    const [entry, before] = [{}, this.#cpu()];
    let result;
    entry.ms = await timed(async () => {
      result = await work(entry);
    });
    this.entries.set(name, { cpu: this.#cpu() - before, ...entry });
    return result;
  }

  /** Throws unless each of `all` was timed, or has a reason in `excused`. */
  requireAll(all, excused = {}) {
    const covered = [...this.entries.keys(), ...Object.keys(excused)].map((name) => name.split(",")[0]);
    const missing = all.filter((name) => !covered.includes(name));
    if (missing.length > 0) throw new Error(`Time these, or give a reason not to: ${missing.join(", ")}.`);
  }
}

/** A row for each entry, the slowest on the large input first. */
export function compare(small, large) {
  const rows = [...large.entries].map(([name, entry]) => {
    const both = (field) => [small.entries.get(name), entry].map((each) => Math.round(each[field])).join(" → ");
    const memory = entry.megabytes ? `; ${both("megabytes")} MB` : "";
    const note = `small: ${Math.round(small.entries.get(name).ms)} ms; CPU ${both("cpu")} ms${memory}`;
    return { name: `${name} (${note})`, value: entry.ms, unit: "ms" };
  });
  return rows.sort((a, b) => b.value - a.value);
}
