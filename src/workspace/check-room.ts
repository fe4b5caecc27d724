import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { untilRoom } from "../host/disk.ts";
import type { Place } from "../host/launch.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import type { Receipt, Round } from "../protocol/proof.ts";
import { checkOut, listUntracked, removeFolder } from "./checkout.ts";
import { type CommandOutcome, runCommand } from "./command.ts";
import { Git, nulSeparated } from "./git.ts";
import { placeIn, type Site, withPrograms } from "./place.ts";
import { planSetup } from "./setup.ts";
import { firstProgram } from "./shell.ts";

export const NOT_FOUND = 127;

export interface CheckObserver {
  started(command: string, round: Round): void;
  ended(receipt: Receipt): void;
}

/** Where checks run: apart from the agent, on a clean checkout and in a fresh home for every round. */
export class CheckRoom {
  readonly store: Git;
  readonly #site: Site;
  readonly #observer: CheckObserver;
  /** Always the same path, because set-up output such as a virtual environment records where it was made. */
  readonly #room: string;
  readonly #archives: string;

  constructor(site: Site, observer: CheckObserver) {
    this.store = Git.store(site.home.store(site.spec.workspace.storeId));
    this.#site = site;
    this.#observer = observer;
    this.#room = join(site.home.work(site.issueId), "checks");
    this.#archives = join(site.home.work(site.issueId), "setups");
  }

  /** Runs every check on a commit. Rounds share the room, so one must end before the next begins. */
  async run(round: Round, commit: string, signal: AbortSignal): Promise<Receipt[]> {
    const receipts: Receipt[] = [];
    const prepare = (): Promise<Place | CommandOutcome> =>
      untilRoom(this.#site.home.root, signal, () => this.#prepare(commit, signal));
    let prepared: Place | CommandOutcome | undefined;
    for (const command of this.#site.spec.checks) {
      this.#observer.started(command, round);
      prepared ??= await prepare().catch((error): CommandOutcome => {
        signal.throwIfAborted();
        return {
          status: "unavailable",
          exitCode: null,
          output: toFailure(error).message,
          outputBytes: 0,
          durationMs: 0,
        };
      });
      const outcome = "status" in prepared ? prepared : await this.#command(command, prepared, signal);
      const receipt = { command, round, commit, ...outcome };
      this.#observer.ended(receipt);
      receipts.push(receipt);
      if (round === "base" && outcome.exitCode === NOT_FOUND && !("status" in prepared)) {
        await this.#requireProgram(command, prepared, signal);
      }
    }
    return receipts;
  }

  #command(line: string, place: Place, signal: AbortSignal): Promise<CommandOutcome> {
    return runCommand(line, place, this.#site.spec.limits.checkTimeoutMs, signal);
  }

  /** No work of the agent's can put a program on PATH, so there is no use in going on without it. */
  async #requireProgram(check: string, place: Place, signal: AbortSignal): Promise<void> {
    const program = firstProgram(check);
    if (!program || (await this.#command(`command -v ${program}`, place, signal)).status !== "failed") return;
    const message = `The check \`${check}\` needs ${program}, which is not on PATH. Install it and retry, or start again with another --check.`;
    throw new BulldogError("check_program_missing", message);
  }

  /** Returns the place for the checks, or the outcome of a set-up that failed. */
  async #prepare(commit: string, signal: AbortSignal): Promise<Place | CommandOutcome> {
    const tree = join(this.#room, "tree");
    const index = join(this.#room, "index");
    const [setup] = await Promise.all([planSetup(this.store, this.#site.spec, commit), removeFolder(this.#room)]);
    const archive = setup?.key ? join(this.#archives, `${setup.key}.tar`) : undefined;
    const isSaved = archive !== undefined && existsSync(archive);
    await mkdir(tree, { recursive: true });
    // Unpacked first, into an empty folder, so that no link in the commit can lead a write out of it.
    if (isSaved) await this.#tar("-xf", archive);
    await checkOut(this.store, commit, tree, index);
    const place = withPrograms(placeIn(this.#site, this.#room), setup?.bin && join(tree, setup.bin));
    if (!setup || isSaved) return place;

    const outcome = await this.#command(setup.command, { ...place, cwd: join(tree, setup.folder) }, signal);
    if (outcome.status === "unavailable") return outcome;
    if (outcome.status !== "passed") {
      return { ...outcome, status: "setup_failed", output: `$ ${setup.command}\n${outcome.output}` };
    }
    if (archive) await this.#saveOutput(archive, await listUntracked(this.store.inTree(tree, index)));
    return place;
  }

  async #saveOutput(archive: string, untracked: string[]): Promise<void> {
    const list = join(this.#room, "output");
    await writeFile(list, nulSeparated(["home", ...untracked.map((path) => `tree/${path}`)]));
    await mkdir(this.#archives, { recursive: true });
    await this.#tar("-cf", `${archive}.tmp`, "--exclude=home/.npm", "--exclude=home/.cache/pip", "--null", "-T", list);
    await rename(`${archive}.tmp`, archive);
  }

  async #tar(...args: string[]): Promise<void> {
    await promisify(execFile)("tar", args, { cwd: this.#room });
  }
}
