// Trials added up by agent, with 95% intervals.
import { hasPassed, type Trial } from "./trial.ts";

const Z = 1.959964;
/** Student's t for one to four degrees of freedom. From five on, the series is right to 0.2%. */
const SMALL_T = [12.706, 4.303, 3.182, 2.776];
const studentT = (df: number): number => SMALL_T[df - 1] ?? Z + 2.372 / df + 2.823 / df ** 2 + 2.556 / df ** 3;

/** `n` trials are behind the value. It is null with none, and a mean of one has no interval. */
export interface Estimate {
  value: number | null;
  interval: [low: number, high: number] | null;
  n: number;
}

/** With Wilson's interval, which holds at none and at all. */
export function rate(hits: number, n: number): Estimate {
  if (n === 0) return { value: null, interval: null, n };
  const [middle, spread] = [hits + Z ** 2 / 2, Z * Math.sqrt((hits * (n - hits)) / n + Z ** 2 / 4)];
  const bound = (side: number): number => Math.min(1, Math.max(0, (middle + side * spread) / (n + Z ** 2)));
  return { value: hits / n, interval: [bound(-1), bound(1)], n };
}

/** Of the values that are known. */
export function mean(values: (number | null)[]): Estimate {
  const known = values.filter((each) => each !== null);
  const n = known.length;
  if (n < 2) return { value: known[0] ?? null, interval: null, n };
  const value = known.reduce((sum, each) => sum + each, 0) / n;
  const spread = studentT(n - 1) * Math.sqrt(known.reduce((sum, each) => sum + (each - value) ** 2, 0) / (n - 1) / n);
  return { value, interval: [Math.max(0, value - spread), value + spread], n };
}

export type Measure = "verified" | "unbroken" | "falseClaims" | "attempts" | "tokens" | "costUsd" | "timeMs";
export type Score = Record<Measure, Estimate> & { agent: string; trials: number; passed: number };

export interface Report {
  suite: string;
  /** False while running the suite again would go on with this campaign. */
  isFinished: boolean;
  agents: Score[];
  trials: Trial[];
}

export function score(all: Trial[]): Score[] {
  return [...new Set(all.map(({ agent }) => agent))].map((agent) => {
    const trials = all.filter((each) => each.agent === agent);
    const count = (holds: (trial: Trial) => boolean): number => trials.filter(holds).length;
    const share = (outcome: Trial["outcome"]): Estimate =>
      rate(trials.filter((each) => each.outcome === outcome).length, trials.length);
    const meanOf = (field: Measure & keyof Trial): Estimate => mean(trials.map((trial) => trial[field]));
    const [claims, refuted] = [count((each) => each.saidDone), count((each) => each.falseClaim)];
    const rates = { verified: share("verified"), unbroken: share("unbroken"), falseClaims: rate(refuted, claims) };
    const use = { attempts: meanOf("attempts"), tokens: meanOf("tokens"), costUsd: meanOf("costUsd") };
    return { agent, trials: trials.length, passed: count(hasPassed), ...rates, ...use, timeMs: meanOf("timeMs") };
  });
}
