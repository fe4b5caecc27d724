// Puts this very Bulldog on another machine and runs its runner there, given only a way to run a shell script.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { isOlder, PACKAGE_ROOT, PI_EXTENSION_PATH, programPath, VERSION } from "../host/install.ts";
import { BulldogError } from "../protocol/errors.ts";

/** Runs a one-line POSIX script on the host, and resolves with what it printed. It rejects if the script fails. */
export type Exec = (script: string, stdin?: Buffer) => Promise<string>;

export interface HostPlace {
  /** Names the runner's home, so that several servers can share a host. */
  id: string;
  /** Absolute, or under the account's home. */
  folder?: string;
  node?: string;
}

export const shellWord = (text: string): string => `'${text.replaceAll("'", `'"'"'`)}'`;

const DESCRIBE = `console.log(process.versions.node, process.platform + "-" + process.arch)`;
const UNPACK = `for (const [name, data] of JSON.parse(zlib.gunzipSync(fs.readFileSync(0)))) { fs.mkdirSync(path.dirname(name), { recursive: true }); fs.writeFileSync(name, data, "base64") }`;

const folderOf = (name: string, from: string): string | undefined =>
  (createRequire(join(from, "package.json")).resolve.paths(name) ?? [])
    .map((modules) => join(modules, name))
    .find(existsSync);

const manifestOf = (folder: string) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/** By the name that it gets on the host, each file of a package and of those it needs on that platform. */
function packageFiles(name: string, from: string, platform: string): [string, string][] {
  const folder = folderOf(name, from);
  if (!folder) return [];
  const { dependencies = {}, optionalDependencies = {} } = manifestOf(folder);
  const needs = [
    ...Object.keys(dependencies),
    ...Object.keys(optionalDependencies).filter((each) => each.includes(platform)),
  ];
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return [
    ...files.map(({ parentPath, name: file }): [string, string] => {
      const path = join(parentPath, file);
      return [join("node_modules", name, relative(folder, path)), path];
    }),
    ...needs.flatMap((each) => packageFiles(each, folder, platform)),
  ];
}

async function bundle(platform: string): Promise<Buffer> {
  const programs = readdirSync(dirname(programPath("runner"))).filter((name) => /^pi-extension|\.cjs$/.test(name));
  const own = ["package.json", ...programs.map((name) => `dist/${name}`)];
  const files = [
    ...own.map((name) => [`app/${name}`, join(PACKAGE_ROOT, name)]),
    ...packageFiles("libsql", PACKAGE_ROOT, platform),
  ];
  const contents = await Promise.all(files.map(async ([name, path = ""]) => [name, await readFile(path, "base64")]));
  return promisify(gzip)(JSON.stringify(contents), { level: 1 });
}

export class RemoteHost {
  readonly #exec: Exec;
  readonly #node: string;
  /** Enters Bulldog's folder on the host. */
  readonly #enter: string;
  readonly #build: string;
  readonly #home: string;

  constructor(exec: Exec, { id, folder = ".bulldog-runner", node = "node" }: HostPlace) {
    // The names of the other files, which these list, are hashes of their contents.
    const hash = createHash("sha256");
    for (const entry of [programPath("runner"), programPath("remote"), programPath("mcp-relay"), PI_EXTENSION_PATH])
      hash.update(readFileSync(entry));
    const path = shellWord(folder.startsWith("/") ? folder : `./${folder.replace(/^~\//, "")}`);
    this.#exec = exec;
    this.#node = shellWord(node);
    this.#enter = `cd && mkdir -p ${path} && cd ${path}`;
    this.#build = shellWord(`${VERSION}-${hash.digest("hex").slice(0, 12)}`);
    this.#home = shellWord(`homes/${id}`);
  }

  /** The script that runs one step of `remote-main.ts`. */
  script(step: "alive" | "start" | "stop" | "link"): string {
    const program = `${this.#build}/app/dist/remote.cjs`;
    return `${this.#enter} && if [ -f ${program} ]; then exec ${this.#node} ${program} ${step} ${this.#home}; fi`;
  }

  async install(): Promise<void> {
    const [node, build] = [this.#node, this.#build];
    const look = `${node} -e ${shellWord(DESCRIBE)}; git --version; ${this.#enter} && if [ -d ${build} ]; then echo installed; fi`;
    const found = await this.#exec(look);
    const [, version = "0", platform = ""] = /^(\d+\.\d+\.\d+) (\w+-\w+)$/m.exec(found) ?? [];
    const requireAtLeast = (least: string, has: string, fix: string): void => {
      if (isOlder(has, least)) throw new BulldogError("host_unfit", fix);
    };
    const where = "where a non-interactive shell finds it, or save the host with --set node=PATH";
    requireAtLeast("20.19", version, `The host has no Node 20.19 or newer. Install one ${where}.`);
    requireAtLeast(
      "2.38",
      /^git version (\S+)/m.exec(found)?.[1] ?? "0",
      "The host has no git 2.38 or newer. Install one.",
    );
    if (/^installed$/m.test(found)) return;
    // SQLite's binding is native. If this machine lacks the host's, the host's own npm fetches it.
    const binding = `libsql@${manifestOf(folderOf("libsql", PACKAGE_ROOT) as string).version}`;
    const loads = `${node} -e 'require("libsql")' 2>/dev/null`;
    const fetch = `rm -rf node_modules && PATH="$(dirname "$(command -v ${node})"):$PATH" npm install --prefix . --ignore-scripts --no-audit --fetch-retries=1 --loglevel=error ${binding}`;
    const advice = shellWord(
      `The host needs ${binding} for ${platform}. Install npm there, with access to a registry.`,
    );
    const steps = [
      `${this.#enter} && draft=$(mktemp -d "$PWD/draft.XXXXXX") && trap 'rm -rf "$draft"' EXIT && cd "$draft"`,
      `${node} -e ${shellWord(UNPACK)}`,
      `{ ${loads} || { ${fetch} && ${loads}; } || { echo ${advice} >&2; exit 1; }; }`,
      `cd .. && { [ -d ${build} ] || mv "$draft" ${build}; }`,
    ];
    await this.#exec(steps.join(" && "), await bundle(platform));
  }

  /** A runner of another version counts as none, and `start` replaces it. */
  async isAlive(): Promise<boolean> {
    return /^alive$/m.test(await this.#exec(this.script("alive")));
  }

  /** The variables go through stdin, and so onto no command line. */
  async start(variables: Record<string, string>): Promise<void> {
    await this.#exec(this.script("start"), Buffer.from(JSON.stringify(variables)));
  }

  async stop(): Promise<void> {
    await this.#exec(this.script("stop"));
  }
}
