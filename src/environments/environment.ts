// A place where the server starts a runner of its own. A kind leaves out the steps that it has no use for.
import type { Duplex } from "node:stream";
import type * as z from "zod";
import type { Home } from "../host/home.ts";
import type { Variables } from "../protocol/issue.ts";

export interface Door {
  /** Takes a byte stream over which the runner dials. */
  accept(stream: Duplex): void;
}

/**
 * An error's message must name the cause and the fix, because it parks the waiting issues. While a run is open there,
 * the supervisor pauses and starts again at `adopt` instead. Every step may be repeated.
 */
export interface Environment {
  /** True if a runner that was launched earlier, perhaps by another server, still lives. Throws if that is unknown. */
  adopt(): Promise<boolean>;
  /** Makes the place exist, with this version of Bulldog in it. */
  prepare?(): Promise<void>;
  /** Starts a runner that outlives this server. The ticket admits it once, and never goes on a command line. */
  launch(ticket: string): Promise<void>;
  /** Carries the runner's link, and resolves once that has dropped. It drops it when `signal` aborts. */
  connect?(door: Door, signal: AbortSignal): Promise<void>;
  /** Called when it is idle, and by `bulldog stop` in mid-run too. Keeps what a later launch can use again. */
  checkpoint?(): Promise<void>;
  /** Ends the runner, and whatever costs money. It follows only a `checkpoint` that succeeded. */
  release(): Promise<void>;
}

/** On another machine, where the runner has no way to the server but `connect`. */
export type RemoteEnvironment = Environment & Required<Pick<Environment, "connect">>;

export interface Setting<Config> {
  /** Differs between environments and between installations, and is safe in a label or a folder's name. */
  id: string;
  config: Config;
  /** The server's home. */
  home: Home;
  /** The kind's `variables` as they are now: from the user's shell, or on a team server from the server's own. */
  credentials(): Variables;
  /** What a later server needs in order to adopt the runner. It is kept in the database. */
  state: { read<T>(): Promise<T | undefined>; write(value: unknown): Promise<void> };
}

export interface EnvironmentKind<Config = unknown> {
  /** Checks what `bulldog env add NAME KIND --set KEY=VALUE` gave. The values come as text, and are stored as given. */
  config: z.ZodType<Config>;
  open(setting: Setting<Config>): RemoteEnvironment;
}
