// What an agent or a check sees of the machine.
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import type { Home } from "../host/home.ts";
import { PACKAGE_ROOT } from "../host/install.ts";
import type { Place } from "../host/launch.ts";
import { isInside, realPath } from "../host/sandbox.ts";
import { redactorFor } from "../host/secrets.ts";
import { AMBIENT_VARIABLES, pickVariables, toolchainVariables } from "../host/variables.ts";
import type { IssueSpec, Variables } from "../protocol/issue.ts";
import { Sight, userTrees } from "./sight.ts";

/** Under a home: where Python's installers keep the packages and interpreters that programs on PATH lead to. */
const PYTHON_FOLDERS = [".local/lib", ".local/share/uv/python"];

/** One issue's surroundings on this machine. */
export interface Site {
  home: Home;
  issueId: string;
  spec: IssueSpec;
  variables: Variables;
  /** Marks every process started for the current run. */
  mark: string;
}

/** `room` holds a `tree`, a `home` and a `tmp`, which are all that can be written. `programs` stay readable. */
export function placeIn(site: Site, room: string, programs: string[] = []): Place {
  const { home, spec, variables, mark } = site;
  const { repository, subfolder, storeId } = spec.workspace;
  const [tree = "", ownHome = "", tmp = ""] = ["tree", "home", "tmp"].map((name) => join(room, name));
  for (const folder of [ownHome, tmp]) mkdirSync(folder, { recursive: true });
  const userHome = variables.HOME ?? homedir();
  const trees = userTrees(repository);

  // An editable install in the user's tree would make a check test the wrong files.
  const isUsable = (path: string): boolean => isAbsolute(path) && !trees.some((each) => isInside(realPath(path), each));
  const {
    VIRTUAL_ENV,
    PATH = "",
    HOME,
    ...granted
  } = {
    ...toolchainVariables(userHome),
    ...pickVariables(variables, [...AMBIENT_VARIABLES, ...spec.env, ...spec.secrets]),
  };
  const path = PATH.split(delimiter).filter(isUsable);
  const passed = { ...granted, ...(VIRTUAL_ENV && isUsable(VIRTUAL_ENV) && { VIRTUAL_ENV }) };
  const confined = spec.sandbox === "auto";
  const env = {
    ...passed,
    PATH: path.join(delimiter),
    HOME: ownHome,
    TMPDIR: confined && process.platform === "linux" ? "/tmp" : tmp,
    npm_config_update_notifier: "false",
  };
  const place = { cwd: join(tree, subfolder), env, confinement: null, mark, redactor: redactorFor(spec, variables) };
  if (!confined) return place;

  const sight = new Sight([userHome, homedir()], [home.root, ...trees, ...(spec.hide ?? [])]);
  const readable = [
    join(home.store(storeId), "objects"),
    ...["dist", "package.json"].map((name) => join(PACKAGE_ROOT, name)),
    ...[process.execPath, ...programs].flatMap((program) => sight.program(program)),
    ...path.flatMap((folder) => sight.pathEntry(resolve(folder))),
    ...[...Object.values(passed), ...PYTHON_FOLDERS.map((name) => join(userHome, name))].flatMap((value) =>
      sight.folder(value),
    ),
  ];
  return { ...place, confinement: { writable: [tree, ownHome, tmp], hidden: sight.hidden, readable } };
}

/** The same place with a set-up's programs first on PATH. */
export function withPrograms(place: Place, folder: string | undefined): Place {
  return folder ? { ...place, env: { ...place.env, PATH: `${folder}${delimiter}${place.env.PATH}` } } : place;
}
