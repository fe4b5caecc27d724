import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { captureBase } from "../../src/workspace/base.ts";
import { Git } from "../../src/workspace/git.ts";
import { holds, listHoldings, pack, unpack } from "../../src/workspace/parcel.ts";
import { findRepository } from "../../src/workspace/repository.ts";
import { importWith } from "../support/modules.ts";
import { World } from "../support/world.ts";

const NOTHING = { commits: [], shallow: [] };

async function capture(world, folder = world.repo) {
  const repository = await findRepository(folder);
  const store = join(world.root, repository.storeId);
  const { commit } = await captureBase(store, repository, world.git("-C", folder, "rev-parse", "HEAD"), false);
  return { store, commit };
}

async function bytesOf(parcel) {
  const pieces = [];
  for await (const piece of parcel) pieces.push(piece);
  return Buffer.concat(pieces);
}

async function* streamOf(bytes) {
  yield bytes;
}

const fsck = (store) => Git.store(store).run(["fsck", "--no-dangling"]);

test("a shallow clone's commits travel, and so do older ones that the receiver was cut off from", async () => {
  const world = new World();
  const old = await capture(world);
  world.commit({ "add.js": "newer" });
  world.git("clone", "--quiet", "--depth=1", `file://${world.repo}`, join(world.root, "thin"));
  const [thin, full] = [await capture(world, join(world.root, "thin")), await capture(world)];
  const there = join(world.root, "there");

  await unpack(there, pack(thin.store, [thin.commit], NOTHING));
  expect(await holds(there, [old.commit])).toBe(false);
  await unpack(there, pack(full.store, [old.commit], await listHoldings(there)));
  expect(await holds(there, [old.commit, thin.commit])).toBe(true);
  await fsck(there);
});

test("a submodule's commits travel with the commit that names them", async () => {
  const [world, inner] = [new World(), new World({ "inner.txt": "inner" })];
  world.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", inner.repo, "lib");
  world.commit({});
  const { store, commit } = await capture(world);
  const there = join(world.root, "there");
  await unpack(there, pack(store, [commit], NOTHING));
  expect(await Git.store(there).run(["show", `${inner.git("rev-parse", "HEAD")}:inner.txt`])).toBe("inner");
});

test("a parcel that is damaged, cut short or incomplete gives no commit", async () => {
  const world = new World();
  const first = await capture(world);
  world.commit({ "new.txt": "new" });
  const { store, commit } = await capture(world);
  const whole = await bytesOf(pack(store, [commit], NOTHING));
  const flipped = Buffer.from(whole);
  flipped[whole.length - 60] ^= 1;
  const partial = await bytesOf(pack(store, [commit], { commits: [first.commit], shallow: [] }));
  const there = join(world.root, "there");
  for (const bytes of [flipped, whole.subarray(0, -30), partial, Buffer.from("no label")]) {
    await expect(unpack(there, streamOf(bytes))).rejects.toThrow();
    expect(await holds(there, [commit])).toBe(false);
  }
  expect(await unpack(there, streamOf(whole))).toEqual([commit]);
});

test("more than the limit is refused before a byte travels, and what the receiver has does not count", async () => {
  const load = () => import("../../src/workspace/parcel.ts");
  const { pack } = await importWith(load, "../../src/protocol/parcel.ts", { MAX_PARCEL_BYTES: 100_000 });
  const world = new World({ "big.bin": randomBytes(200_000) });
  const first = await capture(world);
  world.commit({ "new.txt": "new" });
  const { store, commit } = await capture(world);
  await expect(pack(store, [commit], NOTHING).next()).rejects.toThrow(/At most 2 GiB.*shallow clone/);
  expect((await bytesOf(pack(store, [commit], { commits: [first.commit], shallow: [] }))).length).toBeLessThan(1000);
});
