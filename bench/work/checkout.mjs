// A run's checkout and snapshot in a repository of 50,000 files, beside `git worktree add` of the same commit.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { percentile, timed, withScratch } from "../support.mjs";

const FILES = 50_000;
const PAIRS = 5;

/** How long the run spent in the phases that work on its files. */
async function timeWorkspace({ json, agent, bulldog, git }) {
  const script = [[{ run: "sleep 1" }, { write: { "new.txt": "New." } }, { finish: "Done." }]];
  const { key, branch } = await json("run", "Add a file", ...agent(script), "--trust");
  const changed = String(git("diff", "--name-only", "main", branch));
  if (changed !== "new.txt\n") throw new Error(`The snapshot changes: ${changed.slice(0, 200)}`);
  const events = (await bulldog("events", key, "--json")).stdout.trim().split("\n").map(JSON.parse);
  const marks = events.filter(({ eventType }) => ["runtime.phase.changed", "run.terminal"].includes(eventType));
  const length = (phase) => {
    const at = marks.findIndex(({ payload }) => payload.phase === phase);
    return Date.parse(marks[at + 1].emittedAt) - Date.parse(marks[at].emittedAt);
  };
  return length("workspace_preparing") + length("workspace_saving");
}

export default function () {
  return withScratch(async (scratch) => {
    const { root, repo, git } = scratch;
    for (let n = 0; n < FILES; n++) {
      const folder = join(repo, `part${n % 50}`, `module${n % 1000}`);
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `file${n}.js`), `export const value${n} = ${n};\n`.repeat(40));
    }
    git("add", ".");
    git("-c", "gc.auto=0", "commit", "--quiet", "--message=Grow");
    git("gc", "--quiet");
    const [plain, ratios] = [[], []];
    while (plain.length < PAIRS) {
      plain.push(await timed(() => git("worktree", "add", "--quiet", "--detach", join(root, `plain${plain.length}`))));
      ratios.push((await timeWorkspace(scratch)) / plain.at(-1));
    }
    return [
      { name: "git worktree add, 50,000 files", value: percentile(plain, 0.5), unit: "ms" },
      { name: "A run's checkout and snapshot of them", value: percentile(ratios, 0.5), unit: "× that" },
    ];
  });
}
