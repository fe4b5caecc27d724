// What an agent or a check sees of the machine.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { Home } from "../host/home.ts";
import { PACKAGE_ROOT } from "../host/install.ts";
import type { Place } from "../host/launch.ts";
import { isInside } from "../host/sandbox.ts";
import { AMBIENT_VARIABLES, pickVariables } from "../host/variables.ts";
import type { IssueSpec, Variables } from "../protocol/issue.ts";

const CREDENTIALS = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".config/gh", ".password-store"],
  ...[".netrc", ".npmrc", ".pypirc", ".git-credentials", ".cargo/credentials.toml", ".local/share/keyrings"],
  ...[".codex", ".claude", ".claude.json", ".gemini", ".copilot", ".pi", ".local/share/opencode"],
];

/** One issue's surroundings on this machine. */
export interface Site {
  home: Home;
  issueId: string;
  spec: IssueSpec;
  variables: Variables;
  /** Marks every process started for the current run. */
  mark: string;
}

/** The folder that a program needs around it in order to run. */
function installation(path: string, repository: string): string[] {
  if (!isAbsolute(path) || !existsSync(path)) return [];
  return [path, realpathSync(path)].map((each) => {
    const packages = /^.*?\/node_modules(?=\/)/.exec(each)?.[0];
    if (packages || isInside(each, repository)) return packages ?? each;
    return basename(dirname(each)) === "bin" ? dirname(dirname(each)) : dirname(each);
  });
}

/** `room` holds a `tree`, a `home` and a `tmp`, which are all that can be written. `programs` stay readable. */
export function placeIn(site: Site, room: string, programs: string[] = []): Place {
  const { home, spec, variables, mark } = site;
  const { repository, subfolder, storeId } = spec.workspace;
  const [tree = "", userHome = "", tmp = ""] = ["tree", "home", "tmp"].map((name) => join(room, name));
  for (const folder of [userHome, tmp]) mkdirSync(folder, { recursive: true });

  // An editable install in the user's tree would make a check test the wrong files.
  const isUsable = (path: string): boolean =>
    isAbsolute(path) && !isInside(existsSync(path) ? realpathSync(path) : path, repository);
  const {
    VIRTUAL_ENV,
    PATH = "",
    ...granted
  } = pickVariables(variables, [...AMBIENT_VARIABLES, ...spec.env, ...spec.secrets]);
  const path = PATH.split(delimiter).filter(isUsable);
  const confined = spec.sandbox !== "off";
  const env = {
    ...granted,
    ...(VIRTUAL_ENV && isUsable(VIRTUAL_ENV) && { VIRTUAL_ENV }),
    PATH: path.join(delimiter),
    HOME: userHome,
    TMPDIR: confined && process.platform === "linux" ? "/tmp" : tmp,
    npm_config_update_notifier: "false",
  };
  const confinement = {
    writable: [tree, userHome, tmp],
    hidden: [home.root, repository, ...CREDENTIALS.map((name) => join(homedir(), name))],
    readable: [
      join(home.store(storeId), "objects"),
      ...["dist", "package.json"].map((name) => join(PACKAGE_ROOT, name)),
      ...[process.execPath, ...programs].flatMap((program) => installation(program, repository)),
      ...path.map((folder) => (/^\.?bin$/.test(basename(folder)) ? dirname(folder) : folder)),
      ...Object.values(pickVariables(env, AMBIENT_VARIABLES)).filter((value) => isUsable(value) && existsSync(value)),
    ],
  };
  return { cwd: join(tree, subfolder), env, confinement: confined ? confinement : null, mark };
}

/** The same place with a set-up's programs first on PATH. */
export function withPrograms(place: Place, folder: string | undefined): Place {
  return folder ? { ...place, env: { ...place.env, PATH: `${folder}${delimiter}${place.env.PATH}` } } : place;
}
