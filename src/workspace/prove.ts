// Turns a snapshot into evidence.
import { Readable } from "node:stream";
import { readLines } from "../host/lines.ts";
import type { Redactor } from "../host/redact.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import { hasFailed, type Proof, type Receipt } from "../protocol/proof.ts";
import type { CheckRoom } from "./check-room.ts";
import type { Git } from "./git.ts";
import { isTest, protectedOriginals } from "./protect.ts";
import { commitEntries, listChanges, SUBMODULE_MODE, type TreeChange, type TreeEntry } from "./trees.ts";

const MAX_LISTED_PATHS = 1000;

export interface Inspection {
  proof: Proof;
  changes: TreeChange[];
  originals: TreeEntry[];
}

/** The files to which a commit adds a granted secret or a recognisable key. */
async function findSecrets(store: Git, base: string, commit: string, redactor: Redactor): Promise<string[]> {
  const paths = new Set<string>();
  let path = "";
  let added = "";
  const scan = (): void => {
    if (redactor.finds(added)) paths.add(path);
    added = added.slice(-10_000);
  };
  const options = ["--patch", "--text", "--unified=0", "--find-renames", "--output-indicator-new=>"];
  await readLines(Readable.from(store.stream(["-c", "core.quotePath=false", "diff-tree", ...options, base, commit])), {
    line(line) {
      if (line.startsWith(">")) added += `${line.slice(1)}\n`;
      if (added.length > 1_000_000 || line.startsWith("+++ ")) scan();
      if (line.startsWith("+++ ")) [path, added] = [line.slice("+++ b/".length).trimEnd(), ""];
    },
    oversized: () => paths.add(path),
  });
  scan();
  return [...paths];
}

/** Every snapshot is in the history of the user's branch, so a secret that a later one removes still counts. */
async function findSecretsInHistory(store: Git, base: string, head: string, redactor: Redactor): Promise<string[]> {
  const earlier = await store.run(["rev-list", "--first-parent", "--skip=1", `${base}..${head}`]);
  const paths: string[][] = [];
  for (const commit of [head, ...earlier.split("\n").filter(Boolean)])
    paths.push(await findSecrets(store, base, commit, redactor));
  return [...new Set(paths.flat())];
}

/** All that can be said of a snapshot without running anything in it. */
export async function inspect(
  store: Git,
  spec: IssueSpec,
  saved: Pick<Proof, "commit" | "ignoredPaths">,
  redactor: Redactor,
): Promise<Inspection> {
  const { base } = spec.workspace;
  const changes = await listChanges(store, base, saved.commit);
  const [originals, secretPaths] = await Promise.all([
    protectedOriginals(store, spec, changes),
    findSecretsInHistory(store, base, saved.commit, redactor),
  ]);
  const some = <T>(list: T[]): T[] => list.slice(0, MAX_LISTED_PATHS);
  const proof = {
    commit: saved.commit,
    changeCount: changes.length,
    changes: some(changes).map(({ path, operation }) => ({ path, operation })),
    protectedPaths: some(originals).map(({ path }) => path),
    ignoredPaths: some(saved.ignoredPaths),
    changedSubmodules: some(changes.filter(({ after }) => after.mode === SUBMODULE_MODE)).map(({ path }) => path),
    secretPaths: some(secretPaths),
    receipts: [],
  };
  return { proof, changes, originals };
}

/** Runs the checks on the result and, if they pass, on the trees that show what that pass is worth. */
export async function checkResult(
  room: CheckRoom,
  base: string,
  inspection: Inspection,
  baseline: Receipt[],
  signal: AbortSignal,
): Promise<Receipt[]> {
  const { proof, changes, originals } = inspection;
  const receipts = await room.run("result", proof.commit, signal);
  if (receipts.some(({ status }) => status !== "passed")) return receipts;
  if (originals.length > 0) {
    const restored = await commitEntries(
      room.store,
      proof.commit,
      originals,
      "The result with protected files put back",
    );
    receipts.push(...(await room.run("originals", restored, signal)));
  }
  const tests = changes.filter(({ path }) => isTest(path)).map(({ after }) => after);
  if (!baseline.some(hasFailed) && tests.length > 0 && tests.length < changes.length) {
    const testsOnly = await commitEntries(room.store, base, tests, "The base with only the result's tests");
    receipts.push(...(await room.run("tests_only", testsOnly, signal)));
  }
  return receipts;
}
