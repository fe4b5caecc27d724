import { quote } from "shell-quote";
import { expect, test } from "vitest";
import { FINISH } from "../../src/testing/drivers/issues.ts";
import { Rig } from "../../src/testing/drivers/rig.ts";
import { FULL, HARNESSES, SANDBOX } from "../support/suites.ts";
import { jsonLines, World } from "../support/world.ts";
import { NAMES, targetOf } from "./targets.ts";

/** The model streams a word at a time. */
const SECRET = "alpaca bassoon cobalt";

test.runIf(HARNESSES).each(FULL ? NAMES : ["opencode"])(
  "the real %s is traced both ways, without its secrets",
  (harness) =>
    Rig.run(targetOf(harness), async ({ model, modelId, keys, target }) => {
      model.script([{ text: `I know ${SECRET} by heart.`, shell: "env" }, FINISH, { text: "Reported." }]);
      const world = new World(undefined, { ...target.env, ...keys, PHRASE: SECRET });
      const { key, code } = await world.json([
        ...["run", "Recite it", "--agent", harness, "--command", quote(target.command), "--model", modelId],
        ...["--base-url", model.url, "--sandbox", SANDBOX ? "auto" : "off", "--trust", "--trace", "--secret", "PHRASE"],
      ]);
      expect(code).toBe(0);
      const { stdout } = await world.bulldog(["trace", key, "--json"]);
      const going = (way) => JSON.stringify(jsonLines(stdout).filter((entry) => entry.way === way));
      expect(going("sent")).toContain("Recite it");
      expect(going("read")).toContain("heart.");
      for (const part of [...SECRET.split(" "), ...Object.values(keys), "bdtool_"]) expect(stdout).not.toContain(part);
    }),
);
