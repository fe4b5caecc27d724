// Which of an agent's changes could bend a check, and how to put the originals back.
import picomatch from "picomatch";
import type { IssueSpec } from "../protocol/issue.ts";
import { isBuildFile, onlyAddsDependencies } from "./build-files.ts";
import { executedScripts } from "./executed.ts";
import type { Git } from "./git.ts";
import { isManifest, restoreManifest } from "./manifest.ts";
import { inFolder, listTree, readBlob, type TreeChange, type TreeEntry } from "./trees.ts";

const matcher = (globs: string[]): ((path: string) => boolean) => picomatch(globs, { dot: true });

/** Tests with their fixtures and snapshots. Existing ones are protected; new ones are welcome. */
export const isTest = matcher([
  "**/{test,tests,__tests__,spec,specs,e2e,testdata,fixtures,__fixtures__,snapshots,__snapshots__}/**",
  "**/*{.,_,-}{test,tests,spec}.*",
  "**/{test,tests}.*",
  "**/test{_,-}*",
  "**/*{Test,Tests}.*",
  "**/*.{snap,golden}",
]);

/** Test, build and package-manager configuration. A new file here can disarm a check as well as an edit can. */
const isConfiguration = matcher([
  "**/{bulldog.json,.gitattributes,.env,.env.test,.tool-versions,.nvmrc,.node-version,.python-version}",
  "**/{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,pnpm-workspace.yaml,bunfig.toml,deno.json,deno.jsonc,turbo.json,nx.json}",
  "**/{jest,vitest,vite,ava,babel,karma,playwright,cypress,webpack,rollup,eslint,prettier,node}{,.*,-*}.{conf,config,setup,workspace}.*",
  // Linters skip what these name.
  "**/{.gitignore,.ignore,.editorconfig,.pylintrc,pylintrc,.rubocop.yml,.shellcheckrc,rustfmt.toml,.rustfmt.toml}",
  "**/{.mocharc,.babelrc,.swcrc,.nycrc,.c8rc,.taprc,.eslintrc,.eslintignore,.prettierrc,.prettierignore}*",
  "**/{tsconfig*.json,jsconfig.json,biome.json,biome.jsonc,setupTests.*}",
  "**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,noxfile.py,setup.cfg,setup.py,.coveragerc}",
  "**/{mypy.ini,.mypy.ini,ruff.toml,.ruff.toml,.flake8,pyrightconfig.json,uv.toml,poetry.toml,pip.conf}",
  // Python imports these before, or in place of, its own test runners.
  "**/{sitecustomize.py,usercustomize.py,*.pth,pytest.py,unittest.py,pytest/__*__.py,unittest/__*__.py}",
  "**/{__pycache__,_pytest,*.dist-info,*.egg-info}/**",
  "**/{pom.xml,build.gradle*,*.csproj,Directory.Build.*,binding.gyp,mocha.opts}",
  "**/{build.rs,rust-toolchain,rust-toolchain.toml,clippy.toml,.config/nextest.toml,go.work,.golangci.*}",
  "**/{Makefile,makefile,GNUmakefile,*.mk,justfile,Taskfile.yml,CMakeLists.txt,CTestCustom.cmake,meson.build}",
  "**/{Rakefile,.rspec,phpunit.xml*,gradlew,mvnw,gradle.properties,settings.gradle*,.bazelrc}",
  "**/{.cargo,.mvn,.bundle,.yarn/plugins,.yarn/releases,node_modules,.venv,__mocks__}/**",
  "**/{node_modules,.venv}",
]);

async function originalOfManifest(
  store: Git,
  { path, operation, before, after }: TreeChange,
): Promise<TreeEntry | undefined> {
  if (!after.mode.startsWith("100")) return before;
  const original = operation === "create" ? null : await readBlob(store, before);
  const restored = restoreManifest(path, original, await readBlob(store, after));
  if (restored === null) return undefined;
  return { ...after, id: await store.run(["hash-object", "-w", "--stdin"], restored) };
}

async function isDependencyEdit(store: Git, { path, before, after }: TreeChange): Promise<boolean> {
  if (!isBuildFile(path) || before.mode !== after.mode || !after.mode.startsWith("100")) return false;
  return onlyAddsDependencies(path, await readBlob(store, before), await readBlob(store, after));
}

/** For each protected path among the changes, the entry that undoes the change. */
export async function protectedOriginals(store: Git, spec: IssueSpec, changes: TreeChange[]): Promise<TreeEntry[]> {
  const { base, subfolder } = spec.workspace;
  const scripts = await executedScripts(
    store,
    await listTree(store, base),
    [...spec.checks, spec.setup ?? ""],
    subfolder,
  );
  const globs = spec.protect.flatMap((glob) => [inFolder("", glob), inFolder(subfolder, glob)]);
  const isNamed = matcher(globs.flatMap((glob) => (glob === "" ? ["**"] : [glob, `${glob}/**`])));
  const originals: TreeEntry[] = [];
  for (const change of changes) {
    const { path, operation, before } = change;
    const isOldTest = operation !== "create" && isTest(path);
    const isSetting = isConfiguration(path) && !(await isDependencyEdit(store, change));
    if (isOldTest || isSetting || isNamed(path) || scripts.has(path)) originals.push(before);
    else if (isTest(path) && path.endsWith("/__init__.py")) {
      // New tests may need the file to exist, but code in it runs before the existing ones.
      const id = await store.run(["hash-object", "-w", "--stdin"]);
      if (id !== change.after.id) originals.push({ path, mode: "100644", id });
    } else if (isManifest(path)) {
      const original = await originalOfManifest(store, change);
      if (original) originals.push(original);
    }
  }
  return originals;
}
