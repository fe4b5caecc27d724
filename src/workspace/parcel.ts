// Packs commits of one object store for another machine's, and unpacks them there. Neither end holds a parcel whole.
import { existsSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { readIfPresent } from "../host/home.ts";
import { BulldogError } from "../protocol/errors.ts";
import {
  CHUNK_BYTES,
  type Chunk,
  type Holdings,
  holdings,
  MAX_HOLDINGS,
  MAX_PARCEL_BYTES,
} from "../protocol/parcel.ts";
import { baseRef, createStore } from "./base.ts";
import { Git } from "./git.ts";
import { listSubmodules } from "./trees.ts";

type Bytes = AsyncIterable<Uint8Array>;

const MAX_LABEL_BYTES = 16 * 1024 * 1024;

const lines = (items: string[], prefix = ""): string => items.map((item) => `${prefix}${item}\n`).join("");
const words = (text = ""): string[] => text.split("\n").filter(Boolean);

export const shallowCommits = (path: string): string[] => words(readIfPresent(join(path, "shallow")));

/** True if the store has these commits and every object that they lead to. */
export async function holds(path: string, commits: string[]): Promise<boolean> {
  const walk = ["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"];
  return existsSync(path) && (await Git.store(path).ask(walk, lines(commits))).code === 0;
}

export async function listHoldings(path: string): Promise<Holdings> {
  const newest = existsSync(path)
    ? await Git.store(path).run(["rev-list", "--all", `--max-count=${MAX_HOLDINGS}`])
    : "";
  return { commits: words(newest), shallow: shallowCommits(path) };
}

async function known(store: Git, commits: string[]): Promise<string[]> {
  const found = await store.run(["cat-file", "--batch-check=%(objectname) %(objecttype)"], lines(commits));
  return words(found).flatMap((line) => /^(\w+) commit$/.exec(line)?.[1] ?? []);
}

async function withSubmodules(store: Git, commits: string[]): Promise<string[]> {
  const inner = new Set<string>();
  for (const commit of commits) for (const { id } of await listSubmodules(store, commit)) inner.add(id);
  const more = inner.size > 0 ? await withSubmodules(store, await known(store, [...inner])) : [];
  return [...new Set([...commits, ...more])];
}

/** What a store with `theirs` lacks of `wants` and their submodules. */
export async function* pack(path: string, wants: string[], theirs: Holdings): AsyncGenerator<Buffer> {
  const store = Git.store(path);
  const [commits, shared, cut] = await Promise.all([
    withSubmodules(store, wants),
    known(store, theirs.commits),
    known(store, theirs.shallow),
  ]);
  const range = lines(commits) + lines(shared, "^");
  if (Number(await store.run(["rev-list", "--objects", "--disk-usage", "--stdin"], range)) > MAX_PARCEL_BYTES) {
    const advice = "Start from a shallow clone (git clone --depth 1), and keep large files out of git.";
    throw new BulldogError("too_large", `At most 2 GiB of git objects can travel at once. ${advice}`);
  }
  yield Buffer.from(`${JSON.stringify({ commits, shallow: [...shallowCommits(path), ...cut] } satisfies Holdings)}\n`);
  const flags = ["--revs", "--thin", "--delta-base-offset", "--window-memory=64m", "--quiet", "--stdout"];
  yield* store.stream(["pack-objects", ...flags], lines(cut, "--shallow ") + range);
}

async function openParcel(parcel: Bytes): Promise<{ label: Holdings; rest: Bytes }> {
  const source = parcel[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (!start.includes("\n")) {
    const { value, done } = await source.next();
    if (done || start.length > MAX_LABEL_BYTES) throw new BulldogError("bad_request", "The parcel has no label.");
    start = Buffer.concat([start, value]);
  }
  const end = start.indexOf("\n");
  async function* rest(): Bytes {
    yield start.subarray(end + 1);
    yield* { [Symbol.asyncIterator]: () => source };
  }
  return { label: holdings.parse(JSON.parse(start.toString("utf8", 0, end))), rest: rest() };
}

/** Git hashes every object, and a commit gets its ref only if nothing that it needs is missing. Returns the commits. */
export async function unpack(path: string, parcel: Bytes): Promise<string[]> {
  const { label, rest } = await openParcel(parcel);
  const { commits, shallow } = label;
  await createStore(path, commits[0]?.length === 64 ? "sha256" : "sha1");
  const store = Git.store(path);
  await store.run(["index-pack", "--stdin", "--fix-thin"], rest);
  if (!(await holds(path, commits))) {
    for (const commit of await known(store, shallow))
      if (!(await holds(path, [commit]))) await appendFile(join(path, "shallow"), `${commit}\n`, { flush: true });
    if (!(await holds(path, commits))) throw new BulldogError("bad_request", "The parcel lacks objects that it needs.");
  }
  await store.run(["update-ref", "--stdin"], lines(commits.map((commit) => `update ${baseRef(commit)} ${commit}`)));
  return commits;
}

export async function* toChunks(bytes: Bytes): AsyncGenerator<Chunk> {
  const parcel = crypto.randomUUID();
  let [n, held] = [0, Buffer.alloc(0)];
  for await (const piece of bytes) {
    for (held = Buffer.concat([held, piece]); held.length > CHUNK_BYTES; held = held.subarray(CHUNK_BYTES))
      yield { parcel, n: n++, data: held.toString("base64", 0, CHUNK_BYTES), isLast: false };
  }
  yield { parcel, n, data: held.toString("base64"), isLast: true };
}
