// Finds the scripts that a check executes, as opposed to the files that it only reads.
import { posix } from "node:path";
import type { Git } from "./git.ts";
import { parseManifest } from "./manifest.ts";
import { recipeLines } from "./recipes.ts";
import { simpleCommands } from "./shell.ts";
import { ancestors, inFolder, readBlob, SUBMODULE_MODE, type TreeEntry } from "./trees.ts";

const INTERPRETER = /^((ba|z|da|k)?sh|source|\.|node|nodejs|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|lua)$/;
const WRAPPER =
  /^(if|then|else|elif|do|while|!|\{|env|exec|time|timeout|nice|npx|cross-env|c8|nyc|uv|poetry|bundle|run)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const INLINE_CODE = /^(-e|-p|--eval|--print|-c)$/;
/** An interpreter's options whose value comes before the script. */
const TAKES_VALUE = /^(-r|--require|--import|--loader|--env-file|--conditions|-[a-z]*o|-W|-X)$/;
const TEST_RUNNER = /^(pytest|unittest|jest|vitest|mocha|ava|tap|bats|rspec|phpunit)$/;
/** A runner's options that name the source under test. */
const NAMES_SOURCE = /^(--doctest|--cov|--findRelatedTests|related$)/;
const EVERY_PACKAGE = /^(-r|--recursive|-w|-ws|-F|--filter|(--)?workspaces?)(=|$)/;
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile", "justfile"];

class ScriptFinder {
  readonly found = new Set<string>();
  readonly #visited = new Set<string>();
  readonly #store: Git;
  readonly #files: Map<string, TreeEntry>;

  constructor(store: Git, tree: TreeEntry[]) {
    this.#store = store;
    this.#files = new Map(tree.filter(({ mode }) => mode !== SUBMODULE_MODE).map((file) => [file.path, file]));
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
      else if (name === "make" || name === "just") await this.#followRecipes(args, folder);
      else if (program.includes("/")) await this.#execute(program, folder);
      if (TEST_RUNNER.test(name)) await this.#followRunner(args, folder);
      if (PACKAGE_MANAGER.test(name)) await this.#followPackageScripts(args, folder);
      if (INTERPRETER.test(name)) await this.#followInterpreter(name, args, folder);
    }
  }

  async #execute(path: string, folder: string): Promise<void> {
    const base = inFolder(folder, path);
    // After a variable, as in "$ROOT/ci/lib.sh", only the end of the path is known.
    const end = /^.*\$\w+(?:\/\.\.?)*(\/.+)$/.exec(path)?.[1];
    const files = end
      ? [...this.#files.values()].filter((file) => `/${file.path}`.endsWith(end))
      : ["", ".js", ".py"].flatMap((ending) => this.#files.get(base + ending) ?? []).slice(0, 1);
    for (const file of files) await this.#followFile(file, folder);
  }

  async #followFile(file: TreeEntry, folder: string): Promise<void> {
    this.found.add(file.path);
    const content = await readBlob(this.#store, file);
    if (file.mode === "120000") return this.follow(`./${content}`, posix.dirname(file.path));
    if (/\.(ba|z)?sh$/.test(file.path) || /^#!.*sh\b/.test(content))
      await this.follow(content, folder, posix.dirname(file.path));
  }

  /** A file that is handed to a test runner is a test or a configuration, whatever its name. */
  async #followRunner(args: string[], folder: string): Promise<void> {
    if (args.some((arg) => NAMES_SOURCE.test(arg))) return;
    for (const arg of args) {
      const path = inFolder(folder, arg.replace(/^--[\w-]+=|::.*/g, ""));
      if (this.#files.has(path)) this.found.add(path);
    }
  }

  async #followInterpreter(name: string, args: string[], folder: string): Promise<void> {
    const isShell = name.endsWith("sh");
    for (const [at, arg] of args.entries()) {
      const next = args[at + 1] ?? "";
      if (isShell && /^-\w*c$/.test(arg)) return this.follow(next, folder);
      if (!isShell && (INLINE_CODE.test(arg) || arg === "--check")) return;
      if (arg === "--run") return this.#followPackageScripts([next], folder);
      if (arg === "-m" && TEST_RUNNER.test(next)) return this.#followRunner(args.slice(at + 2), folder);
      if (arg === "-m") return this.#execute(next.replaceAll(".", "/"), folder);
      if (arg.startsWith("-") || arg === "run" || arg === "<") continue;
      await this.#execute(arg, folder);
      if (!TAKES_VALUE.test(args[at - 1] ?? "")) return;
    }
  }

  async #followPackageScripts(args: string[], start: string): Promise<void> {
    const nearest = ancestors(inFolder(start, optionValue(args, /^(--prefix|--cwd|--dir|-C)$/) ?? ""))
      .flatMap((each) => this.#files.get(inFolder(each, "package.json")) ?? [])
      .slice(0, 1);
    const manifests = args.some((arg) => EVERY_PACKAGE.test(arg))
      ? [...this.#files.values()].filter(({ path }) => posix.basename(path) === "package.json")
      : nearest;
    const names = args.map((arg) => (arg === "t" ? "test" : arg)).flatMap((arg) => [arg, `pre${arg}`, `post${arg}`]);
    for (const file of manifests) {
      const scripts = Object.entries(parseManifest(file.path, await readBlob(this.#store, file))?.scripts ?? {});
      for (const [name, script] of scripts)
        if (names.includes(name)) await this.follow(String(script), inFolder(file.path, ".."));
    }
  }

  async #followRecipes(args: string[], start: string): Promise<void> {
    const [within, named] = [/^(-C|--directory)$/, /^(-f|--file)$/].map((option) => optionValue(args, option));
    const folder = inFolder(start, within ?? "");
    const goals = args.filter((arg, at) => !/^(-|\d+$)|=/.test(arg) && !/^(-C|-f)$/.test(args[at - 1] ?? ""));
    for (const file of (named ? [named] : MAKEFILES).flatMap((name) => this.#files.get(inFolder(folder, name)) ?? [])) {
      this.found.add(file.path);
      for (const line of recipeLines(await readBlob(this.#store, file), goals)) await this.follow(line, folder);
    }
  }
}

function optionValue(args: string[], option: RegExp): string | undefined {
  return args.flatMap((arg) => arg.split("=")).find((_, at, words) => option.test(words[at - 1] ?? ""));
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
