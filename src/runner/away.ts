// What a run needs on a machine other than the user's: this host's own programs and values, and git objects.
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import which from "which";
import { findHarness } from "../drivers/harnesses.ts";
import { PINS } from "../drivers/home/pins.ts";
import { loginLocations } from "../drivers/home/profiles.ts";
import { findProgram, installFix } from "../drivers/home/survey.ts";
import { untilRoom } from "../host/disk.ts";
import type { Home } from "../host/home.ts";
import { log } from "../host/log.ts";
import { chooseSandbox } from "../host/sandbox.ts";
import { AMBIENT_VARIABLES, pickVariables } from "../host/variables.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { IssueSpec, Variables } from "../protocol/issue.ts";
import type { Chunk } from "../protocol/parcel.ts";
import { isLaunched } from "../protocol/place.ts";
import type { RunInput } from "../protocol/run-input.ts";
import { serverSecrets } from "../protocol/server-secrets.ts";
import { holds, listHoldings, pack, shallowCommits, toChunks, unpack } from "../workspace/parcel.ts";
import type { Link } from "./link.ts";

const RETRY_MS = 250;

/** Begins `work` again for as long as the link, or the server's database, fails under it. */
async function despiteDrops<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if ((error as BulldogError).code !== "link_lost") throw error;
      await sleep(RETRY_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

/** One run's dealings with a server that shares no disk with this runner. */
export class Away {
  /** The issue's, with no path of the user's machine. `arrive` adds this host's program and sandbox. */
  readonly spec: IssueSpec;
  /** For a value that is missing. */
  advice = "Set it in the runner's environment, under a name that does not start with BULLDOG_, and retry.";
  readonly #link: Link;
  readonly #input: RunInput;
  readonly #runId: string;
  readonly #store: string;
  /** The commits that the server has, and the run starts from. */
  readonly #given: string[];

  constructor(home: Home, link: Link, input: RunInput) {
    const { spec, head, contributions = [], session } = input;
    // Beside a launched runner's home are those of other environments, with their sockets.
    const hide = isLaunched(spec.on) ? [...(spec.hide ?? []), dirname(home.root)] : spec.hide;
    this.spec = { ...spec, hide, workspace: { ...spec.workspace, repository: home.root } };
    this.#link = link;
    this.#input = input;
    this.#runId = session.identity.runId;
    this.#store = home.store(spec.workspace.storeId);
    const others = contributions.flatMap(({ base, commit }) => [base, commit]);
    this.#given = [...new Set([spec.workspace.base, head, ...others])];
  }

  /** Any operator can name any variable, so the runner's own `BULLDOG_` ones are never among the values. */
  async variables(signal: AbortSignal): Promise<Variables> {
    const { on, agent, env, secrets } = this.#input.spec;
    const named = [...findHarness(agent.harness).keys, ...env, ...secrets, ...serverSecrets(agent)];
    const own = [...AMBIENT_VARIABLES, ...loginLocations(agent.harness), ...named];
    const sent = isLaunched(on) ? await despiteDrops(signal, () => this.#link.ask("variables", this.#runId)) : null;
    if (sent) this.advice = "Set it in your shell and retry.";
    return {
      ...pickVariables(
        process.env,
        own.filter((name) => !name.startsWith("BULLDOG_")),
      ),
      ...pickVariables((sent ?? {}) as Variables, named),
    };
  }

  async chooseSandbox(): Promise<void> {
    if (this.spec.sandbox !== "off") this.spec.sandbox = await chooseSandbox();
  }

  async arrive(home: Home, signal: AbortSignal): Promise<void> {
    const { spec } = this;
    const { harness, command, name } = spec.agent;
    const [given = "", ...args] = command;
    const stock = findHarness(harness).program;
    // An agent that was saved on a local server, or an issue that was copied from one, has a path of that machine's.
    const program = (name || basename(given) === stock) && !existsSync(given) ? basename(given) : given;
    const isStock = program === stock;
    const path = isStock ? findProgram(home, harness) : which.sync(program, { nothrow: true });
    const fix = isStock ? this.#installFix() : "Check --command and the runner's PATH.";
    if (!path) throw new BulldogError("harness_missing", `${program} was not found on the runner's host. ${fix}`);
    spec.agent = { ...spec.agent, command: [path, ...args] };
    const fetch = async (): Promise<unknown> =>
      (await holds(this.#store, this.#given)) || unpack(this.#store, this.#download(signal));
    await Promise.all([this.chooseSandbox(), untilRoom(home.root, signal, () => despiteDrops(signal, fetch))]);
  }

  /** The host of a launched runner has no `bulldog` command. */
  #installFix(): string {
    const { harness } = this.spec.agent;
    const pin = isLaunched(this.spec.on) && PINS[harness];
    return pin ? `Install it there with: npm install --global ${pin.package}@${pin.version}` : installFix(harness);
  }

  async *#download(signal: AbortSignal): AsyncGenerator<Buffer> {
    const request = { wants: this.#given, holdings: await listHoldings(this.#store) };
    for (let asked = this.#link.ask("openParcel", this.#runId, request); ; ) {
      const { data, isLast } = (await asked) as Chunk;
      signal.throwIfAborted();
      if (!isLast) asked = this.#link.ask("nextChunk", this.#runId);
      asked.catch(() => {});
      yield Buffer.from(data, "base64");
      if (isLast) return;
    }
  }

  /** Journals the result, so that it reaches the server ahead of the run's completion. */
  async ship(commit: string, signal: AbortSignal): Promise<void> {
    if (this.#given.includes(commit)) return;
    const theirs = { commits: this.#given, shallow: shallowCommits(this.#store) };
    for await (const chunk of toChunks(pack(this.#store, [commit], theirs))) {
      const { answer } = await this.#link.journal(this.#runId, [["putChunk", chunk]]);
      answer.catch((error) => log("The server refused a run's git objects", error));
      await this.#link.whenRoom(signal);
    }
  }
}
