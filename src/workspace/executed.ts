// Finds the scripts that a check executes, as opposed to the files that it only reads.
import { posix } from "node:path";
import type { Git } from "./git.ts";
import { parseManifest } from "./manifest.ts";
import { simpleCommands } from "./shell.ts";
import { readBlob, type TreeEntry } from "./trees.ts";

const INTERPRETER = /^((ba|z|da|k)?sh|source|\.|node|nodejs|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|lua)$/;
const WRAPPER =
  /^(if|then|else|elif|do|while|!|\{|env|exec|time|timeout|nice|npx|cross-env|c8|nyc|uv|poetry|bundle|run)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const INLINE_CODE = /^(-e|-p|--eval|--print|-c)$/;
const PRELOAD = /^(-r|--require|--import|--loader)$/;
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile", "justfile"];

class ScriptFinder {
  readonly found = new Set<string>();
  readonly #visited = new Set<string>();
  readonly #store: Git;
  readonly #files: Map<string, TreeEntry>;

  constructor(store: Git, tree: TreeEntry[]) {
    this.#store = store;
    this.#files = new Map(
      tree.filter(({ mode }) => mode.startsWith("1") && mode !== "160000").map((file) => [file.path, file]),
    );
  }

  async follow(script: string, start: string, scriptFolder = start): Promise<void> {
    const visit = `${start}\0${script}`;
    if (this.#visited.has(visit)) return;
    this.#visited.add(visit);
    let folder = start;
    for (const words of simpleCommands(script.replace(/\$\(dirname "?\$0"?\)/g, `/${scriptFolder}`))) {
      const at = words.findIndex((word) => !WRAPPER.test(word) && !/^(-|\d|\w+=)/.test(word));
      const [program = "", ...args] = at < 0 ? [] : words.slice(at);
      const name = posix.basename(program);
      if (name === "cd") folder = inFolder(folder, args[0] ?? "");
      else if (program.includes("/") && this.#files.has(inFolder(folder, program)))
        await this.#execute(program, folder);
      else if (name === "make" || name === "just") await this.#followRecipes(folder);
      if (PACKAGE_MANAGER.test(name)) await this.#followPackageScripts(args, folder);
      if (INTERPRETER.test(name)) await this.#followInterpreter(name, args, folder);
    }
  }

  async #execute(path: string, folder: string): Promise<void> {
    const base = inFolder(folder, path);
    const file = ["", ".js", ".py"].map((ending) => this.#files.get(base + ending)).find(Boolean);
    if (!file) return;
    this.found.add(file.path);
    const content = await readBlob(this.#store, file);
    if (file.mode === "120000") return this.follow(`./${content}`, posix.dirname(file.path));
    if (/\.(ba|z)?sh$/.test(file.path) || /^#!.*sh\b/.test(content))
      await this.follow(content, folder, posix.dirname(file.path));
  }

  async #followInterpreter(name: string, args: string[], folder: string): Promise<void> {
    const isShell = name.endsWith("sh");
    for (const [at, arg] of args.entries()) {
      const next = args[at + 1] ?? "";
      if (isShell && /^-\w*c$/.test(arg)) return this.follow(next, folder);
      if (!isShell && (INLINE_CODE.test(arg) || arg === "--check")) return;
      if (arg === "--run") return this.#followPackageScripts([next], folder);
      if (arg === "-m") return this.#execute(next.replaceAll(".", "/"), folder);
      if (arg.startsWith("-") || arg === "run") continue;
      await this.#execute(arg, folder);
      if (!PRELOAD.test(args[at - 1] ?? "")) return;
    }
  }

  async #followPackageScripts(args: string[], start: string): Promise<void> {
    const folder = ancestors(start).find((each) => this.#files.has(inFolder(each, "package.json")));
    const file = folder === undefined ? undefined : this.#files.get(inFolder(folder, "package.json"));
    if (folder === undefined || !file) return;
    const scripts = Object.entries(parseManifest(file.path, await readBlob(this.#store, file))?.scripts ?? {});
    const names = args.map((arg) => (arg === "t" ? "test" : arg)).flatMap((arg) => [arg, `pre${arg}`, `post${arg}`]);
    for (const [name, script] of scripts) if (names.includes(name)) await this.follow(String(script), folder);
  }

  async #followRecipes(folder: string): Promise<void> {
    for (const file of MAKEFILES.flatMap((name) => this.#files.get(inFolder(folder, name)) ?? [])) {
      const recipes = (await readBlob(this.#store, file)).matchAll(/^[\t ]+[@+-]*(.*)$/gm);
      for (const [, line = ""] of recipes) await this.follow(line, folder);
    }
  }
}

/** A path from the repository's root. One that starts with a slash already is. */
export function inFolder(folder: string, path: string): string {
  return posix.resolve("/", folder, path).slice(1);
}

/** A folder and those above it, ending with the root, "". */
export function ancestors(folder: string): string[] {
  return folder === "" ? [""] : [folder, ...ancestors(inFolder(folder, ".."))];
}

/** Follows commands through package scripts, make recipes and shell scripts to the files that they run. */
export async function executedScripts(
  store: Git,
  tree: TreeEntry[],
  commands: string[],
  folder: string,
): Promise<Set<string>> {
  const finder = new ScriptFinder(store, tree);
  for (const command of commands) await finder.follow(command, folder);
  return finder.found;
}
