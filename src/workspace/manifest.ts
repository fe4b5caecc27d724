// In a manifest, dependencies and descriptions belong to the agent. Scripts and tool settings do not.
import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as toml from "smol-toml";

type Table = Record<string, unknown>;

/** The keys that an agent may change, as paths with dots. */
const OPEN_KEYS: Record<string, string[]> = {
  "package.json": [
    ...["dependencies", "devDependencies", "peerDependencies", "peerDependenciesMeta", "optionalDependencies"],
    ...["name", "version", "description", "keywords", "author", "license", "homepage", "repository", "bugs", "private"],
    ...["type", "main", "module", "types", "exports", "files", "engines"],
  ],
  "pyproject.toml": [
    ...["name", "version", "description", "readme", "authors", "license", "classifiers", "urls", "requires-python"]
      .concat("dependencies", "optional-dependencies")
      .map((key) => `project.${key}`),
    ...["dependency-groups", "tool.uv.dev-dependencies", "tool.uv.sources"],
    ...["version", "dependencies", "dev-dependencies", "group"].map((key) => `tool.poetry.${key}`),
  ],
  "Cargo.toml": [
    ...["dependencies", "dev-dependencies", "build-dependencies", "target", "workspace.dependencies"],
    ...["name", "version", "description", "edition", "authors", "license"].map((key) => `package.${key}`),
  ],
  "composer.json": ["require", "require-dev", "name", "description", "version"],
};

export const isManifest = (path: string): boolean => Object.hasOwn(OPEN_KEYS, posix.basename(path));

const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Undefined for a file that does not parse. */
export function parseManifest(path: string, content: string): Table | undefined {
  try {
    const parsed: unknown = path.endsWith(".toml") ? structuredClone(toml.parse(content)) : JSON.parse(content);
    return isTable(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

function copyKey(from: unknown, to: Table, [key = "", ...rest]: string[]): void {
  const value = isTable(from) ? from[key] : undefined;
  if (rest.length > 0) {
    const inner = isTable(to[key]) ? to[key] : {};
    copyKey(value, inner, rest);
    if (Object.keys(inner).length > 0) to[key] = inner;
  } else if (value === undefined) delete to[key];
  else to[key] = value;
}

/** The original manifest with the agent's open keys in it, or null if the agent changed nothing else. */
export function restoreManifest(path: string, original: string | null, edited: string): string | null {
  const restored = original === null ? {} : parseManifest(path, original);
  const current = parseManifest(path, edited);
  if (!restored) return original;
  if (!current) return original ?? "";
  // A package can import itself by name, so one that is renamed could stand in for a test library.
  const isOpen = (key: string): boolean => key !== "name" || original === null;
  for (const key of OPEN_KEYS[posix.basename(path)]?.filter(isOpen) ?? []) copyKey(current, restored, key.split("."));
  if (isDeepStrictEqual(restored, current)) return null;
  return `${path.endsWith(".toml") ? toml.stringify(restored) : JSON.stringify(restored, null, 2)}\n`;
}
