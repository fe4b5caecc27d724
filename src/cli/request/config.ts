import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { decodeText } from "../../protocol/text-file.ts";
import { limitSettings, oneOrMore, projectSettings, schemaPath } from "../../protocol/units.ts";
import type { Repository } from "../../workspace/repository.ts";
import { ancestors } from "../../workspace/trees.ts";
import { parseJsonFile } from "./files.ts";

/** `bulldog.json` comes with the repository, so it can neither loosen the sandbox nor pass a secret. */
export const config = z
  .strictObject({
    $schema: schemaPath,
    checks: oneOrMore.describe("Commands that must pass for the work to count as done"),
    ...projectSettings.shape,
    agent: z.string().describe("A harness or a saved agent"),
    model: z.string().describe("The model, passed to the harness unchanged"),
    ...limitSettings.shape,
  })
  .partial();
export type Config = z.infer<typeof config>;

/** Reads the nearest `bulldog.json`, from the folder where the run started up to the repository's root. */
export function readConfig({ root, subfolder }: Repository): Config {
  for (const name of ancestors(subfolder).map((folder) => join(folder, "bulldog.json"))) {
    if (existsSync(join(root, name)))
      return parseJsonFile(config, decodeText(readFileSync(join(root, name)), name), name);
  }
  return {};
}
