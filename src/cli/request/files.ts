// Reads the files that people write.
import { readFileSync } from "node:fs";
import { findNodeAtLocation, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import type * as z from "zod";
import { BulldogError } from "../../protocol/errors.ts";
import { describeInvalid } from "../../protocol/invalid.ts";
import { decodeText } from "../../protocol/text-file.ts";

/** `what` is the flag or field that named the file. */
export function readText(what: string, path: string): string {
  try {
    return decodeText(readFileSync(path), path);
  } catch (cause) {
    const { syscall, code = "", message } = cause as NodeJS.ErrnoException;
    if (!syscall) throw cause;
    const problem = ["ENOENT", "EISDIR"].includes(code) ? "is not a file" : `could not be read (${message})`;
    throw new BulldogError("bad_usage", `${what}: ${path} ${problem}. Check the path.`, { cause });
  }
}

/** `JSON.parse` would keep the last of two equal keys, and so drop a check or a gate in silence. */
function findRepeatedKey({ type, children = [] }: Node): Node | undefined {
  const seen = new Set<string>();
  const keys = type === "object" ? children.flatMap((property) => property.children?.[0] ?? []) : [];
  return keys.find(({ value }) => seen.size === seen.add(value).size) ?? children.map(findRepeatedKey).find(Boolean);
}

function describeSyntax(text: string, { error, offset }: ParseError): string {
  if (text.trim() === "") return "the file is empty";
  if (text.slice(0, offset).trimEnd().endsWith(",") && /[\]}]/.test(text.charAt(offset))) return "a trailing comma";
  const name = printParseErrorCode(error).replace(/\B[A-Z]/g, " $&");
  return name === "Invalid Comment Token" ? "JSON has no comments" : name.toLowerCase();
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
  if (first) fail(first.offset, `not valid JSON (${describeSyntax(text, first)})`);
  const repeated = tree && findRepeatedKey(tree);
  if (repeated) fail(repeated.offset, `"${repeated.value}" is given twice. Keep one.`);
  const { data, error } = schema.safeParse(JSON.parse(text));
  if (!error) return data;
  const [issue] = error.issues;
  const path = issue?.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue?.path;
  const nodeAt = (keys: PropertyKey[] = []): Node | undefined => tree && findNodeAtLocation(tree, keys as string[]);
  // A key that is missing has only its object to point at.
  return fail((nodeAt(path)?.parent ?? nodeAt(path?.slice(0, -1)))?.offset ?? 0, describeInvalid(error));
}

export function readJsonFile<T>(schema: z.ZodType<T>, what: string, path: string): T {
  return parseJsonFile(schema, readText(what, path), path);
}
