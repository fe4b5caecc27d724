// A first run in a repository whose history has a large binary that git has not packed.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { withScratch } from "../support.mjs";
import { compare, Sheet } from "../wide/sheet.mjs";
import { commandTimer, FINISH } from "../wide/store.mjs";

const measure = (megabytes) =>
  withScratch(async (scratch) => {
    const { repo, git, agent, pids } = scratch;
    writeFileSync(join(repo, "data.bin"), randomBytes(megabytes * 2 ** 20));
    git("-c", "core.looseCompression=0", "add", ".");
    git("commit", "--quiet", "--message=Add the data");
    const sheet = new Sheet();
    const flags = [...agent([[{ write: { fixed: "" } }, FINISH]]), "--check", "test -f fixed"];
    await scratch.json("run", "Start the runner", "--from=HEAD~", ...flags);
    sheet.pids = await pids();
    for (const which of ["first", "second"])
      await commandTimer(scratch, sheet)(`run, the ${which} beside a 200 MB binary`, "Fix", ...flags);
    return sheet;
  });

export default async () => compare(await measure(1), await measure(200));
