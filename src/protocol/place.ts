// Where an issue runs. Each value of `--on` stands for the labels that a runner must bear.
import * as z from "zod";

export const LOCAL = "local";
export const STANDING = "runner";

const LABEL = /[A-Za-z0-9][\w./=-]{0,62}/.source;

/** A label that a standing runner gives itself. It has no colon, so it cannot pose as an environment. */
export const label = z
  .string()
  .regex(new RegExp(`^${LABEL}$`), "Expected up to 63 letters, digits and any of . _ - / =");

export const place = z
  .string()
  .max(1000)
  .regex(
    new RegExp(String.raw`^(${LABEL}|${STANDING}:${LABEL}(,${LABEL})*|ssh://[\w.@:%[\]-]+)$`),
    "Expected local, runner, runner:LABEL[,LABEL], ssh://[user@]host[:port] or an environment's name",
  );

export const isLocal = (on: string | undefined): boolean => !on || on === LOCAL;
/** On a team server only a copied issue can be local, and it goes on with any runner. */
export const placeOf = (on: string | undefined, isTeam: boolean): string =>
  isTeam && isLocal(on) ? STANDING : on || LOCAL;
export const isStanding = (on = ""): boolean => on.split(":")[0] === STANDING;
/** True where the server itself starts a runner on another machine. */
export const isLaunched = (on: string | undefined): boolean => !isLocal(on) && !isStanding(on);

export function labelsFor(on: string): string[] {
  if (!on.startsWith(`${STANDING}:`)) return [`env:${on}`];
  return [`env:${STANDING}`, ...on.slice(STANDING.length + 1).split(",")];
}

export interface RunnerView {
  id: string;
  name: string;
  labels: string[];
  /** Null if only the company's `concurrency` limits it. */
  capacity: number | null;
  running: number;
  /** Only a `ready` runner is given runs. `mismatched`: its version is not its server's. */
  state: "ready" | "draining" | "mismatched" | "away";
  version: string | null;
  /** What it said of its host. */
  facts: Record<string, unknown>;
  /** When it first connected, and when a server last had it on the line. */
  createdAt: string;
  seenAt: string;
}

export const installCommand = (version: string | null): string => `npm install --global bulldog-runner@${version}`;

export function describeMismatch(runner: string | null, server: string | null): { reason: string; command: string } {
  return {
    reason: `The runner has Bulldog ${runner}, and its server has ${server}. Give the runner's host the same.`,
    command: installCommand(server),
  };
}
