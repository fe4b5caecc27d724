import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findNodeAtLocation, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import * as z from "zod";
import { BulldogError } from "../protocol/errors.ts";
import { describeInvalid } from "../protocol/invalid.ts";
import { limitSettings, oneOrMore } from "../protocol/units.ts";
import { ancestors } from "../workspace/executed.ts";
import type { Repository } from "../workspace/repository.ts";

/** `bulldog.json` comes with the repository, so it can neither loosen the sandbox nor pass a secret. */
export const config = z
  .strictObject({
    $schema: z.string(),
    checks: oneOrMore,
    setup: z.string(),
    protect: oneOrMore,
    agent: z.string(),
    model: z.string(),
    ...limitSettings.shape,
  })
  .partial();
export type Config = z.infer<typeof config>;

/** A file that a person wrote, as text. */
export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replaceAll("\r\n", "\n");
  } catch (cause) {
    throw new BulldogError("bad_encoding", `${name} is not UTF-8 text. Save it as UTF-8.`, { cause });
  }
}

/** Parses a JSON file that a person wrote. An error gives the line and column. */
export function parseJsonFile<T>(schema: z.ZodType<T>, text: string, name: string): T {
  const fail = (offset: number, problem: string): never => {
    const lines = text.slice(0, offset).split("\n");
    throw new BulldogError("bad_config", `${name}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${problem}`);
  };
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { disallowComments: true });
  const [first] = errors;
  if (first)
    fail(
      first.offset,
      `not valid JSON (${printParseErrorCode(first.error)
        .replace(/\B[A-Z]/g, " $&")
        .toLowerCase()})`,
    );
  const { data, error } = schema.safeParse(JSON.parse(text));
  if (!error) return data;
  const [issue] = error.issues;
  const path = issue?.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : (issue?.path as string[]);
  return fail((tree && findNodeAtLocation(tree, path)?.parent?.offset) ?? 0, describeInvalid(error));
}

/** Reads the nearest `bulldog.json`, from the folder where the run started up to the repository's root. */
export function readConfig({ root, subfolder }: Repository): Config {
  for (const name of ancestors(subfolder).map((folder) => join(folder, "bulldog.json"))) {
    if (existsSync(join(root, name)))
      return parseJsonFile(config, decodeText(readFileSync(join(root, name)), name), name);
  }
  return {};
}
