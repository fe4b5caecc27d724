import { execFile } from "node:child_process";
import { existsSync, realpathSync, statSync } from "node:fs";
import { promisify } from "node:util";
import which from "which";
import { BulldogError } from "../protocol/errors.ts";
import { readIfPresent } from "./home.ts";

/** What a confined process sees. The rest of the file system is read-only; the deepest rule for a path wins. */
export interface Confinement {
  writable: string[];
  hidden: string[];
  /** Paths to show, read-only, although they lie inside a hidden one. */
  readable: string[];
}

type Rule = { access: keyof Confinement; path: string };

export function isInside(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

function rules(confinement: Confinement): Rule[] {
  const all = (["readable", "hidden", "writable"] as const).flatMap((access) =>
    [...new Set(confinement[access])].filter(existsSync).map((path) => ({ access, path: realpathSync(path) })),
  );
  const isCovered = (path: string): boolean =>
    all.some((rule) => rule.access === "hidden" && isInside(path, rule.path));
  return all
    .filter(({ access, path }) => access !== "readable" || isCovered(path))
    .sort((a, b) => a.path.split("/").length - b.path.split("/").length);
}

function mount({ access, path }: Rule): string[] {
  if (access !== "hidden") return [access === "writable" ? "--bind" : "--ro-bind", path, path];
  return statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
}

function bubblewrap(cwd: string, confinement: Confinement): string[] {
  // /etc/resolv.conf is often a link into /run.
  const readable = [...confinement.readable, "/etc/resolv.conf"];
  return [
    which.sync("bwrap", { nothrow: true }) ?? "bwrap",
    ...["--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...rules({ ...confinement, readable, hidden: ["/tmp", "/var/tmp", "/run", ...confinement.hidden] }).flatMap(mount),
    ...["--chdir", cwd, "--"],
  ];
}

const SEATBELT_RULES = {
  readable: "allow file-read*",
  hidden: "deny file-read-data file-write*",
  writable: "allow file-read* file-write*",
};

function seatbelt(confinement: Confinement): string[] {
  const lines = rules(confinement).map(
    ({ access, path }) => `(${SEATBELT_RULES[access]} (subpath ${JSON.stringify(path)}))`,
  );
  const profile = ['(version 1) (allow default) (deny file-write*) (allow file-write* (subpath "/dev"))', ...lines];
  return ["/usr/bin/sandbox-exec", "-p", profile.join("\n")];
}

/** The command line that runs `command` inside this platform's sandbox. */
export function confine(command: readonly string[], cwd: string, confinement: Confinement): string[] {
  return [...(process.platform === "darwin" ? seatbelt(confinement) : bubblewrap(cwd, confinement)), ...command];
}

function diagnose(error: NodeJS.ErrnoException & { stderr?: string }): string {
  if (error.code === "ENOENT") return "bubblewrap is not installed. Install it (`sudo apt install bubblewrap`)";
  if (readIfPresent("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")?.trim() === "1") {
    return "AppArmor denies bubblewrap a user namespace. Load the bwrap-userns-restrict profile from the apparmor-profiles package";
  }
  if (["/.dockerenv", "/run/.containerenv"].some(existsSync)) {
    return "this container may not make namespaces. Start it with `--privileged`";
  }
  return `${error.stderr?.trim() || error.message}. Allow unprivileged user namespaces`;
}

/** Starts an empty sandbox. Rejects with the cause and its fix where none can start. */
export async function requireSandbox(): Promise<void> {
  const [program = "", ...args] = confine(["/bin/sh", "-c", ":"], "/", { writable: [], hidden: [], readable: [] });
  await promisify(execFile)(program, args).catch((cause) => {
    const message = `The sandbox cannot start: ${diagnose(cause)}, or run unconfined with --sandbox off.`;
    throw new BulldogError("sandbox_unavailable", message, { cause });
  });
}
