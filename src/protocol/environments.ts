import * as z from "zod";
import { variables } from "./issue.ts";
import { isLaunched, label, place } from "./place.ts";

/** What a runner found on its host when it started. */
export type HostFacts = {
  os: string;
  arch: string;
  libc: string | null;
  node: string;
  bulldog: string;
  /** `auto` or `isolated`, or else why no sandbox starts. */
  sandbox: string;
  harnesses: { name: string; version: string | null; hasLogin: boolean }[];
};

export const newEnvironment = z.strictObject({
  name: label.refine(
    (name) => isLaunched(name) && !name.includes("/"),
    "Expected a name with no / but local and runner",
  ),
  kind: z.string().max(80),
  config: z.record(z.string(), z.string().max(4096)),
});
export type NewEnvironment = z.infer<typeof newEnvironment>;

export interface EnvironmentView {
  /** In the name of its sandbox, and of its runner's home. */
  id: string;
  name: string;
  kind: string;
  config: Record<string, string>;
  /** Whether a runner has been launched there and not yet released. */
  isUp: boolean;
  facts: HostFacts | null;
}

/** For `local` the caller gives the facts, because its shell decides them. */
export const probeRequest = z.strictObject({
  on: place,
  variables,
  facts: z.record(z.string(), z.unknown()).optional(),
});
export type ProbeRequest = z.infer<typeof probeRequest>;
