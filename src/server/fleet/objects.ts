// The server's git objects. A local server's store is the original. A team server keeps every parcel in the
// database, and a replica's store is a cache that is filled from there.
import { existsSync } from "node:fs";
import { isDiskFull } from "../../host/disk.ts";
import { log } from "../../host/log.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import { type Chunk, type Holdings, MAX_HOLDINGS, type ParcelRequest } from "../../protocol/parcel.ts";
import { isDataFault } from "../../store/faults.ts";
import {
  addChunk,
  dropLooseChunks,
  listParcels,
  readParcel,
  type Shelf,
  shelveParcel,
} from "../../store/fleet/parcels.ts";
import type { Db } from "../../store/tables.ts";
import { Git } from "../../workspace/git.ts";
import { holds, pack, shallowCommits, toChunks, unpack } from "../../workspace/parcel.ts";
import type { Context } from "../context.ts";

type Keeper = Pick<Context, "db" | "home" | "isTeam">;

/** A store's id is the client's choice, so companies must not share a folder by it. */
const pathOf = ({ home, isTeam }: Keeper, { companyId, storeId }: Shelf): string =>
  home.store(isTeam ? `${companyId}-${storeId}` : storeId);

/** Returns why a parcel is unsound. A full disk or a failing database is no fault of the parcel's, and is thrown. */
async function unpackStored(keeper: Keeper, shelf: Shelf, id: string): Promise<string[] | BulldogError> {
  try {
    return await unpack(pathOf(keeper, shelf), readParcel(keeper.db, shelf.companyId, id));
  } catch (cause) {
    if (isDiskFull(cause, keeper.home.root)) throw new Error("The disk is too full for git objects.", { cause });
    if (!isDataFault(cause) && (cause as Error).name !== "ZodError") throw cause;
    return new BulldogError("bad_request", `The git objects are damaged: ${toFailure(cause).message}`, { cause });
  }
}

const filling = new Map<string, Promise<unknown>>();

/** Unpacks the parcels that this replica has not seen. Callers take turns, so each parcel is read once. */
function fill(keeper: Keeper, shelf: Shelf): Promise<string[]> {
  const path = pathOf(keeper, shelf);
  const work = async (): Promise<string[]> => {
    const refs = existsSync(path) ? await Git.store(path).run(["for-each-ref", "--format=%(objectname)"]) : "";
    const [cached, parcels] = [new Set(refs.split("\n")), await listParcels(keeper.db, shelf)];
    for (const { id, commits } of parcels) {
      const outcome = commits.every((commit) => cached.has(commit)) || (await unpackStored(keeper, shelf, id));
      if (outcome instanceof Error) log(`Parcel ${id} could not be unpacked`, outcome);
    }
    return parcels.flatMap(({ commits }) => commits);
  };
  const filled = (filling.get(path) ?? Promise.resolve()).then(work, work);
  filling.set(path, filled);
  return filled.finally(() => filling.get(path) === filled && filling.delete(path));
}

/** The path of a store that has `commits`, if the server has them at all. */
export async function storeWith(keeper: Keeper, shelf: Shelf, commits: string[]): Promise<string> {
  const path = pathOf(keeper, shelf);
  if (keeper.isTeam && !(await holds(path, commits))) await fill(keeper, shelf);
  return path;
}

/** What a sender to a team server may leave out. Only the database counts, as a cache may hold more. */
export async function shelved(keeper: Keeper, shelf: Shelf): Promise<Holdings> {
  const commits = [...new Set((await fill(keeper, shelf)).reverse())].slice(0, MAX_HOLDINGS);
  return { commits, shallow: shallowCommits(pathOf(keeper, shelf)) };
}

export async function receiveChunk(keeper: Keeper, shelf: Shelf, chunk: Chunk): Promise<void> {
  const { db, isTeam } = keeper;
  await addChunk(db, shelf.companyId, chunk);
  if (!chunk.isLast) return;
  if (isTeam) await fill(keeper, shelf);
  const outcome = await unpackStored(keeper, shelf, chunk.parcel);
  if (isTeam && Array.isArray(outcome)) return shelveParcel(db, shelf, chunk.parcel, outcome);
  await dropLooseChunks(db, shelf.companyId, chunk.parcel);
  if (outcome instanceof Error) throw outcome;
}

export async function sendParcel(keeper: Keeper, shelf: Shelf, request: ParcelRequest): Promise<AsyncIterable<Buffer>> {
  const path = await storeWith(keeper, shelf, request.wants);
  if (await holds(path, request.wants)) return pack(path, request.wants, request.holdings);
  throw new BulldogError("not_found", "The server lacks these git objects. Make the issue with `bulldog run`.");
}

/** Puts commits of a store on this machine where a team server keeps them. `db` may be a transaction. */
export async function keepObjects(db: Db, shelf: Shelf, path: string, commits: string[]): Promise<void> {
  const kept = (await listParcels(db, shelf)).flatMap((parcel) => parcel.commits).slice(-MAX_HOLDINGS);
  if (commits.every((commit) => kept.includes(commit))) return;
  for await (const chunk of toChunks(pack(path, commits, { commits: kept, shallow: shallowCommits(path) }))) {
    await addChunk(db, shelf.companyId, chunk);
    if (chunk.isLast) await shelveParcel(db, shelf, chunk.parcel, commits);
  }
}
