// Which of the machine's files the sandbox hides, and which of those it shows again so that toolchains run.
import { existsSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { readIfPresent } from "../host/home.ts";
import { isInside, realPath, SCRATCH_FOLDERS } from "../host/sandbox.ts";

/** Under a home. They stay hidden when the folder around them is shown, and when they link to another disk. */
const CREDENTIALS = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".config/gh", ".password-store"],
  ...[".netrc", ".npmrc", ".pypirc", ".git-credentials", ".cargo/credentials", ".cargo/credentials.toml"],
  ...[".local/share/keyrings", ".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties"],
  ...[".codex", ".claude", ".claude.json", ".gemini", ".copilot", ".cursor", ".grok", ".pi", ".local/share/opencode"],
];

/** Under a home. Every program keeps things in these, so none of them is one program's installation. */
const COMMON = ["", ".local", ".local/share", ".local/state", ".config", ".cache", "Library"];

const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

/** The user's working tree, its git folder, and the other working trees that share that folder. */
export function userTrees(repository: string): string[] {
  const follow = (file: string): string | undefined => {
    const target = isFolder(file) ? undefined : readIfPresent(file)?.replace(/^gitdir: |\r?\n$/g, "");
    return target && resolve(dirname(file), target);
  };
  const own = follow(join(repository, ".git")) ?? join(repository, ".git");
  const shared = follow(join(own, "commondir")) ?? own;
  const linked = join(shared, "worktrees");
  const others = isFolder(linked) ? readdirSync(linked).map((name) => join(linked, name)) : [];
  const gitPaths = [shared, ...others.filter(isFolder).flatMap((folder) => follow(join(folder, "gitdir")) ?? [])];
  return [repository, ...gitPaths.map((path) => (basename(path) === ".git" ? dirname(path) : path))].map(realPath);
}

export class Sight {
  readonly hidden: string[];
  readonly #homes: string[];
  /** No PATH entry or variable opens these. */
  readonly #closed: string[];
  readonly #common: Set<string>;

  /** `closed` has Bulldog's state and the user's working trees. */
  constructor(homes: string[], closed: string[]) {
    this.#homes = [...new Set(homes.filter(isAbsolute).map(realPath))];
    const underHomes = (names: string[]): string[] =>
      this.#homes.flatMap((home) => names.map((name) => join(home, name)));
    this.#closed = [...closed, ...underHomes(CREDENTIALS)].map(realPath);
    this.#common = new Set([...SCRATCH_FOLDERS, ...underHomes(COMMON)].map(realPath));
    this.hidden = [...this.#homes, ...this.#closed];
  }

  #isClosed(path: string): boolean {
    const real = realPath(path);
    return this.#closed.some((folder) => isInside(real, folder));
  }

  #mayShow(path: string): boolean {
    return !this.#isClosed(path) && !this.#common.has(realPath(path));
  }

  /** What a program needs around it in order to run. Inside a closed folder, that is only code. */
  program(path: string): string[] {
    if (!isAbsolute(path) || !existsSync(path)) return [];
    return [path, realPath(path)].flatMap((each) => {
      const packages = /^.*?\/node_modules(?=\/)/.exec(each)?.[0];
      if (packages) return [packages];
      if (isFolder(each)) return this.folder(each);
      const around = this.#installation(dirname(each));
      return around.length > 0 || !this.#isCode(each) ? around : [each];
    });
  }

  /** A file that a command names is code, unless it lies among credentials or state and cannot be executed. */
  #isCode(file: string): boolean {
    const real = realPath(file);
    const folder = this.#closed.find((each) => isInside(real, each));
    return !folder || existsSync(join(folder, ".git")) || (statSync(real).mode & 0o111) !== 0;
  }

  #installation(folder: string): string[] {
    const candidates = /^(s?bin|shims)$/.test(basename(folder)) ? [dirname(folder), folder] : [folder];
    return candidates.filter((path) => this.#mayShow(path)).slice(0, 1);
  }

  /** What a variable names, such as a toolchain's root or a bundle of certificates. */
  folder(path: string): string[] {
    return isAbsolute(path) && existsSync(path) && this.#mayShow(path) ? [resolve(path)] : [];
  }

  /** A PATH entry's installation, and those that its links lead to, as pipx, uv and virtual environments make. */
  pathEntry(folder: string): string[] {
    if (!isFolder(folder) || this.#isClosed(folder)) return [];
    if (folder.includes("/node_modules/")) return this.program(folder);
    const isOutOfSight = [...this.#homes, ...SCRATCH_FOLDERS].some((each) => isInside(folder, each));
    const links = (isOutOfSight ? readdirSync(folder, { withFileTypes: true }) : [])
      .filter((entry) => entry.isSymbolicLink())
      .map(({ name }) => resolve(realPath(folder), readlinkSync(join(folder, name))))
      .filter((target) => dirname(target) !== folder && !this.#isClosed(target) && !isFolder(target));
    return [...this.#installation(folder), ...links.flatMap((target) => this.program(target))];
  }
}
