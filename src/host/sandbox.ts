import { execFile } from "node:child_process";
import { existsSync, lstatSync, realpathSync, statSync } from "node:fs";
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

/** With `linkTo`, the path is a link inside a hidden folder, which has to be made again. */
type Rule = { access: keyof Confinement; path: string; linkTo?: string };

/** The sandbox has empty folders of its own in these places, and may write to them. */
export const SCRATCH_FOLDERS: readonly string[] = ["/tmp", "/var/tmp", "/run"];

export function isInside(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

/** A path with its links resolved, or as it is if nothing is there. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : path;
}

const accessTo = (path: string, rules: Rule[]): Rule["access"] =>
  rules.findLast((rule) => isInside(path, rule.path))?.access ?? "readable";

/** The rules that change anything, outermost first. */
function plan(confinement: Confinement): Rule[] {
  const given = (["readable", "hidden", "writable"] as const).flatMap((access) =>
    [...new Set(confinement[access])].filter(existsSync).flatMap((name): Rule[] => {
      const path = realPath(name);
      const needsLink = path !== name && access !== "hidden";
      return needsLink
        ? [
            { access, path },
            { access: "readable", path: name, linkTo: path },
          ]
        : [{ access, path }];
    }),
  );
  const rules: Rule[] = [];
  for (const rule of given.sort((a, b) => a.path.split("/").length - b.path.split("/").length)) {
    const around = accessTo(rule.path, rules);
    // A writable folder inside another is kept: as a mount point, it cannot be swapped for a link.
    const matters = { readable: around === "hidden", hidden: around !== "hidden", writable: true }[rule.access];
    if (matters && rule.path !== "/") rules.push(rule);
  }
  return rules;
}

/** The sockets that are bound now. A read-only mount does not stop `connect`, so each one in sight is covered. */
function boundSockets(rules: Rule[]): string[] {
  const paths = (readIfPresent("/proc/net/unix") ?? "").match(/(?<=^(?:\S+ +){7})\/.*/gm) ?? [];
  return [...new Set(paths)]
    .map(realPath)
    .filter((path) => accessTo(path, rules) === "readable" && existsSync(path) && lstatSync(path).isSocket());
}

function mount({ access, path, linkTo }: Rule): string[] {
  if (linkTo) return ["--symlink", linkTo, path];
  if (access !== "hidden") return [access === "writable" ? "--bind" : "--ro-bind", path, path];
  return statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
}

function bubblewrap(cwd: string, { writable, hidden, readable }: Confinement): string[] {
  // /etc/resolv.conf is often a link into /run.
  const rules = plan({
    writable,
    hidden: [...SCRATCH_FOLDERS, ...hidden],
    readable: [...readable, "/etc/resolv.conf"],
  });
  const covers = rules.filter(
    ({ path }) => accessTo(path, rules) === "hidden" && !SCRATCH_FOLDERS.includes(path) && statSync(path).isDirectory(),
  );
  return [
    which.sync("bwrap", { nothrow: true }) ?? "bwrap",
    ...["--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...rules.flatMap(mount),
    ...boundSockets(rules).flatMap((path) => mount({ access: "hidden", path })),
    ...covers.flatMap(({ path }) => ["--remount-ro", path]),
    ...["--chdir", cwd, "--"],
  ];
}

/** What programs need for users, logging, name look-up and certificates. The keychain and launchd are left out. */
const MACH_SERVICES = [
  ...["system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "system.logger", "logd"],
  ...["system.notification_center", "bsd.dirhelper", "cfprefsd.daemon", "cfprefsd.agent", "FSEvents"],
  ...["SystemConfiguration.configd", "SystemConfiguration.DNSConfiguration", "networkd", "dnssd.service"],
  ...["trustd", "trustd.agent", "ocspd"],
];

const SEATBELT_BASE = [
  "(version 1) (deny default)",
  "(allow process-exec process-fork file-read* sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty system-socket)",
  "(allow signal process-info* (target same-sandbox))",
  `(allow mach-lookup ${MACH_SERVICES.map((name) => `(global-name "com.apple.${name}")`).join(" ")})`,
  '(allow file-write* file-ioctl (regex #"^/dev/(null|zero|ptmx|dtracehelper|fd/[0-9]+)$"))',
  '(allow network-bind network-inbound (local ip "*:*"))',
  '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
];

/** A Seatbelt profile, in which the last rule that matches wins. */
export function seatbeltProfile({ writable, hidden, readable }: Confinement): string {
  const rules = plan({ writable, readable, hidden: [...SCRATCH_FOLDERS, "/var/folders", ...hidden] });
  const lines = rules.flatMap(({ access, path, linkTo }) => {
    const name = JSON.stringify(path);
    if (linkTo) return [];
    if (access === "hidden") return [`(deny file-read-data file-read-xattr file-write* (subpath ${name}))`];
    const read = `(allow file-read-data file-read-xattr (subpath ${name}))`;
    if (access === "readable") return [read];
    // A folder that could be swapped for a link would make the link's target writable in the next run.
    return [read, `(allow file-write* network* (subpath ${name}))`, `(deny file-write-unlink (literal ${name}))`];
  });
  return [...SEATBELT_BASE, ...lines].join("\n");
}

/** The command line that runs `command` inside this platform's sandbox. */
export function confine(command: readonly string[], cwd: string, confinement: Confinement): string[] {
  return process.platform === "darwin"
    ? ["/usr/bin/sandbox-exec", "-p", seatbeltProfile(confinement), ...command]
    : [...bubblewrap(cwd, confinement), ...command];
}

/** The cause of a sandbox's failure to start, with its fix. `root` is where the machine's own files are. */
export function diagnose(error: NodeJS.ErrnoException & { stderr?: string }, root = ""): string {
  const said = error.stderr?.trim() || error.message;
  if (process.platform === "darwin") return `Seatbelt refused (${said}). Start Bulldog outside any other sandbox`;
  if (error.code === "ENOENT") return "bubblewrap is not installed. Install it (`sudo apt install bubblewrap`)";
  // A container shows its host's AppArmor setting, so it is looked for first.
  const signs = ["/.dockerenv", "/run/.containerenv", "/run/systemd/container", "/run/secrets/kubernetes.io"];
  if (signs.some((sign) => existsSync(root + sign))) {
    return "this container may not make namespaces. If it holds nothing that an agent must not reach, mark it with BULLDOG_ISOLATED=1";
  }
  if (readIfPresent(`${root}/proc/sys/kernel/apparmor_restrict_unprivileged_userns`)?.trim() === "1") {
    return "AppArmor denies bubblewrap a user namespace. Load the bwrap-userns-restrict profile from the apparmor-profiles package";
  }
  return `${said}. Allow unprivileged user namespaces`;
}

/** Starts an empty sandbox. Rejects with the cause and its fix where none can start. */
export async function requireSandbox(): Promise<void> {
  const [program = "", ...args] = confine(["/bin/sh", "-c", ":"], "/", { writable: [], hidden: [], readable: [] });
  await promisify(execFile)(program, args, { env: { PATH: process.env.PATH } }).catch((cause) => {
    const message = `The sandbox cannot start: ${diagnose(cause)}, or run unconfined with --sandbox off.`;
    throw new BulldogError("sandbox_unavailable", message, { cause });
  });
}

/** An operator's mark on the whole environment stands in for a sandbox that cannot start, and only for that. */
export function chooseSandbox(): Promise<"auto" | "isolated"> {
  return requireSandbox().then(
    () => "auto",
    (error) => (process.env.BULLDOG_ISOLATED === "1" ? "isolated" : Promise.reject(error)),
  );
}
