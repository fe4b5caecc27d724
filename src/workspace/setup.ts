// Works out a commit's set-up command, and what its output depends on.
import { posix } from "node:path";
import { digest } from "../protocol/canonical.ts";
import type { IssueSpec } from "../protocol/issue.ts";
import type { Git } from "./git.ts";
import { parseManifest } from "./manifest.ts";
import { simpleCommands } from "./shell.ts";
import { ancestors, inFolder, listTree, readBlob, SUBMODULE_MODE, type TreeEntry } from "./trees.ts";

export interface Setup {
  command: string;
  /** Where it runs, from the repository's root. */
  folder: string;
  /** A folder of programs that it installs, which goes on PATH. */
  bin?: string;
  /** Equal for two commits only if set-up gives the same output on both. Null when any file could matter. */
  key: string | null;
}

const VENV = ".venv/bin";

/** For each ecosystem, the first file that is present decides. */
const INSTALLERS: { file: string; command: string; bin?: string }[][] = [
  [
    { file: "pnpm-lock.yaml", command: "pnpm install --frozen-lockfile" },
    { file: "yarn.lock", command: "yarn install --frozen-lockfile" },
    { file: "bun.lock", command: "bun install --frozen-lockfile" },
    { file: "bun.lockb", command: "bun install --frozen-lockfile" },
    { file: "package-lock.json", command: "npm ci" },
    { file: "npm-shrinkwrap.json", command: "npm ci" },
  ],
  [
    { file: "uv.lock", command: "uv sync --locked", bin: VENV },
    { file: "poetry.lock", command: "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", bin: VENV },
    {
      file: "requirements.txt",
      command: "python3 -m venv --system-site-packages .venv && .venv/bin/pip install -r requirements.txt",
      bin: VENV,
    },
  ],
  [{ file: "Cargo.lock", command: "cargo fetch --locked" }],
  [{ file: "go.sum", command: "go mod download" }],
];

const ONLY_INSTALLS =
  /^(npm (ci|install)|(pnpm|yarn|bun|poetry|\S*pip3?) install|uv sync|python3? -m venv|cargo fetch|go mod download)\b/;
const INSTALL_INPUT =
  /^(package\.json|.*[.-]lockb?(\.json|\.yaml)?|npm-shrinkwrap\.json|\.(npm|yarn)rc.*|pnpm-workspace\.yaml|.*\.(toml|patch|tgz|whl)|(requirements|constraints).*\.txt|setup\.(py|cfg)|go\.(mod|sum|work))$/;
/** Signs, in the files that `DECLARES` matches, that an install runs or copies the project's own source. */
const USES_SOURCE = [
  /"((pre|post)?(install|prepare)|prepublish)"\s*:|"file:|build_ext|maturin/,
  // A folder among pip's requirements, and in uv's and Poetry's lockfiles.
  /^[ \t]*(\.\.?(\[|\s*$)|[\w.-]+\/)|@ *file:/m,
  /\{ directory = "|^type = "directory"/m,
];
const DECLARES = /(package\.json|\.txt|setup\.py|pyproject\.toml|(uv|poetry)\.lock)$/;
/** The same signs in the command. */
const INSTALLS_SOURCE = / \.\.?($|[ /[])| --no-editable|pip3? install.* [\w.-]+\/(?!\S*\.txt)/;

async function hasDependencies(store: Git, manifest: TreeEntry | undefined): Promise<boolean> {
  const fields = manifest && parseManifest(manifest.path, await readBlob(store, manifest));
  return [fields?.dependencies, fields?.devDependencies].some((list) => Object.keys(list ?? {}).length > 0);
}

async function impliedSetup(store: Git, tree: TreeEntry[], subfolder: string): Promise<Omit<Setup, "key"> | undefined> {
  const files = new Map(tree.map((entry) => [entry.path, entry]));
  for (const folder of ancestors(subfolder)) {
    const found = INSTALLERS.flatMap((choices) => choices.find(({ file }) => files.has(inFolder(folder, file))) ?? []);
    const bin = found.find((installer) => installer.bin)?.bin;
    const command = found.map((installer) => installer.command).join(" && ");
    if (command) return { command, folder, bin: bin && inFolder(folder, bin) };
  }
  for (const folder of ancestors(subfolder)) {
    const manifest = files.get(inFolder(folder, "package.json"));
    if (await hasDependencies(store, manifest)) return { command: "npm install --no-package-lock", folder };
  }
  return undefined;
}

async function inputsKey(store: Git, tree: TreeEntry[], command: string): Promise<string | null> {
  const lines = simpleCommands(command).map((words) => words.join(" "));
  if (!lines.every((line) => ONLY_INSTALLS.test(line) && !INSTALLS_SOURCE.test(line))) return null;
  const inputs = tree.filter(
    ({ path, mode }) =>
      mode !== SUBMODULE_MODE &&
      (INSTALL_INPUT.test(posix.basename(path)) || command.includes(path) || path.startsWith("requirements/")),
  );
  for (const input of inputs.filter(({ path }) => DECLARES.test(path))) {
    const content = await readBlob(store, input);
    if (USES_SOURCE.some((sign) => sign.test(content))) return null;
  }
  return digest({ command, inputs });
}

export async function planSetup(store: Git, spec: IssueSpec, commit: string): Promise<Setup | undefined> {
  if (spec.setup === "") return undefined;
  const tree = await listTree(store, commit);
  const { subfolder } = spec.workspace;
  const setup = spec.setup ? { command: spec.setup, folder: subfolder } : await impliedSetup(store, tree, subfolder);
  return setup && { ...setup, key: await inputsKey(store, tree, setup.command) };
}
