import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { readState, writePrivate } from "../host/home.ts";
import type { Place } from "../host/launch.ts";
import type { Contribution } from "../protocol/run-input.ts";
import { nameSome } from "../protocol/text.ts";
import { checkOut, listUntracked, moveCheckout, removeFolder } from "./checkout.ts";
import type { CommandOutcome } from "./command.ts";
import { Git } from "./git.ts";
import { joinWork } from "./join.ts";
import { placeIn, type Site, withPrograms } from "./place.ts";
import { planSetup, type Setup } from "./setup.ts";
import { listIgnored, type SnapshotSource, snapshot } from "./snapshot.ts";
import { ancestors, inFolder } from "./trees.ts";

/** Never part of a result, even in a repository that forgot to ignore them. */
const TOOL_OUTPUT = ["node_modules/", "__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".venv/"];
const LOCKFILE = /[.-]lock(b|file|\.\w+)?$/;

interface RoomState {
  /** The latest snapshot. */
  head: string;
  bin?: string;
  setupOutput: string[];
  news?: string[];
}

export type SetupRunner = (setup: Setup, place: Place) => Promise<CommandOutcome>;

/** The agent's private checkout and home. It lasts from an issue's first run to its last. */
export class AgentRoom {
  readonly #site: Site;
  readonly #store: Git;
  readonly #room: string;
  readonly #stateFile: string;
  readonly #source: SnapshotSource;

  constructor(site: Site) {
    this.#site = site;
    this.#store = Git.store(site.home.store(site.spec.workspace.storeId));
    this.#room = join(site.home.work(site.issueId), "agent");
    this.#stateFile = join(this.#room, "state.json");
    const [folder = "", index = "", excludes = ""] = ["tree", "index", "excludes"].map((name) =>
      join(this.#room, name),
    );
    this.#source = { folder, index, excludes };
  }

  get #state(): RoomState | undefined {
    return readState(this.#stateFile);
  }

  #place(bin: string | undefined): Place {
    return withPrograms(
      placeIn(this.#site, this.#room, this.#site.spec.agent.command),
      bin && join(this.#source.folder, bin),
    );
  }

  /** In plan and ask modes, and under `deny-all`, the sandbox keeps the checkout read-only. */
  get place(): Place {
    const place = this.#place(this.#state?.bin);
    const { mode, permissions } = this.#site.spec;
    if ((mode === "standard" && permissions !== "deny-all") || !place.confinement) return place;
    const { folder } = this.#source;
    const { writable, readable, hidden } = place.confinement;
    const confinement = {
      hidden,
      writable: writable.filter((path) => path !== folder),
      readable: [...readable, folder],
    };
    return { ...place, confinement };
  }

  get folders(): { root: string; cwd: string } {
    return { root: this.#source.folder, cwd: join(this.#source.folder, this.#site.spec.workspace.subfolder) };
  }

  /** Forgets a checkout that lacks what the issue has done on another runner since. */
  async dropIfBehind(head: string): Promise<void> {
    const own = this.#state?.head ?? head;
    if (own !== head && !(await this.#store.isAncestor(head, own)))
      await removeFolder(this.#site.home.work(this.#site.issueId));
  }

  /** Checks out `head` and sets it up, unless an earlier run did. The state file, written last, marks that. */
  async prepare(head: string, runSetup: SetupRunner): Promise<void> {
    if (this.#state) return;
    const { folder, index, excludes } = this.#source;
    await removeFolder(folder);
    const [setup] = await Promise.all([
      planSetup(this.#store, this.#site.spec, head),
      checkOut(this.#store, head, folder, index),
    ]);
    // Git keeps no empty folder, and `run` may have started in one.
    await mkdir(this.folders.cwd, { recursive: true });
    if (setup) await runSetup(setup, { ...this.#place(setup.bin), cwd: join(folder, setup.folder) });
    const above = ancestors(this.#site.spec.workspace.subfolder);
    const setupOutput = [
      ...(setup ? await listUntracked(this.#store.inTree(folder, index)) : []),
      ...above
        .filter((each) => existsSync(join(folder, each, "Cargo.toml")))
        .map((each) => `${inFolder(each, "target")}/`),
    ].filter((path) => !above.includes(path.slice(0, -1)));
    // A lockfile that set-up wrote is the agent's to keep once it adds a dependency.
    const rules = setupOutput
      .filter((path) => !LOCKFILE.test(path))
      .map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}`);
    await writeFile(excludes, `${[...TOOL_OUTPUT, ...rules].join("\n")}\n`);
    writePrivate(this.#stateFile, JSON.stringify({ head, bin: setup?.bin, setupOutput } satisfies RoomState));
  }

  /** Merges other issues' work into the checkout, and returns what the agent has yet to be told of that. */
  async absorb(contributions: Contribution[]): Promise<string[]> {
    for (const contribution of contributions) {
      const state = this.#state as RoomState;
      const joined = await joinWork(this.#store, state.head, contribution);
      if (!joined) continue;
      const { commit, conflicts } = joined;
      await moveCheckout(this.#store, commit, this.#source.folder, this.#source.index);
      const advice =
        conflicts.length > 0 ? ` It conflicts with yours in ${nameSome(conflicts, 50)}. Resolve that first.` : "";
      const news = [...(state.news ?? []), `The work of issue ${contribution.key} is merged into your files.${advice}`];
      await this.#keep({ ...state, news }, commit);
    }
    return this.#state?.news ?? [];
  }

  /** Until this is called every run repeats the news, so that no crash hides a conflict from the agent. */
  forgetNews(): void {
    const state = this.#state;
    if (state?.news) writePrivate(this.#stateFile, JSON.stringify({ ...state, news: undefined }));
  }

  async #keep(state: RoomState, head: string): Promise<void> {
    await this.#store.run(["update-ref", `refs/issues/${this.#site.issueId}`, head]);
    writePrivate(this.#stateFile, JSON.stringify({ ...state, head }));
  }

  /** Saves the checkout to a ref in the store. Call it only once the agent's processes are gone. */
  async save(message: string): Promise<{ commit: string; ignoredPaths: string[] } | undefined> {
    const state = this.#state;
    if (!state) return undefined;
    if (this.#site.spec.mode !== "standard") return { commit: state.head, ignoredPaths: [] };
    const commit = await snapshot(this.#store, this.#source, state.head, message);
    await this.#keep(state, commit);
    const isOwn = (path: string): boolean =>
      !state.setupOutput.includes(path) && !TOOL_OUTPUT.some((name) => path.endsWith(name));
    return { commit, ignoredPaths: (await listIgnored(this.#store, this.#source)).filter(isOwn) };
  }
}
