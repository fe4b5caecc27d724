import { join } from "node:path";
import { expect, it } from "vitest";
import { onlyAddsDependencies } from "../../src/workspace/build-files.ts";
import { Git } from "../../src/workspace/git.ts";
import { protectedOriginals } from "../../src/workspace/protect.ts";
import { listChanges } from "../../src/workspace/trees.ts";
import { World } from "../support/world.ts";

const maven = (name, version = 1) =>
  `<dependency>\n<groupId>g</groupId><artifactId>${name}</artifactId><version>${version}</version>\n</dependency>`;
const nuget = (name) => `<PackageReference Include="${name}" Version="1.0" />`;
const held = (name) => `\${${name}}`;
const PROPERTIES = Object.entries({ "gson.version": 2.1, "api.version": 3.1, "surefire.version": 4.1, forkCount: 5 })
  .map(([name, value]) => `<${name}>${value}</${name}>`)
  .join("\n");
const FILES = {
  "setup.py": 'from setuptools import setup\n\nsetup(\n    name="app",\n    description="a, b"\n)\n',
  "pom.xml": `<project>\n<dependencies>\n${maven("junit")}\n</dependencies>\n<build><plugin></plugin></build>\n</project>\n`,
  "app/pom.xml": `<project><properties>${PROPERTIES}</properties><dependencies>${maven("gson", held("gson.version"))}${maven("api", held("api.version"))}</dependencies><build>${held("api.version")}</build></project>`,
  "lib/build.gradle.kts": 'dependencies {\n    testRuntimeOnly("org.junit:engine:5.1")\n}\n\ntasks.test {\n}\n',
  "App.csproj": `<Project>\r\n  <ItemGroup>\r\n    ${nuget("xunit")}\r\n  </ItemGroup>\r\n</Project>\r\n`,
};

const OPEN = [
  ["setup.py", 'b"\n', 'b",\n    install_requires=[\n        "six>=1; os_name == \'posix\'",  # Why\n    ],\n'],
  ["setup.py", '"app",', '"app",\n    extras_require={"yaml": ["pyyaml"]},'],
  ["pom.xml", "</dependencies>", `  ${maven("gson")}\n</dependencies>`],
  ["pom.xml", maven("junit"), maven("junit", 2)],
  ["lib/build.gradle.kts", "{\n", '{\n    implementation("com.google:gson:2.1")\n    api(libs.guava)\n'],
  ["lib/build.gradle.kts", "5.1", "5.2"],
  ["App.csproj", "</Project>", `  <ItemGroup>\r\n    ${nuget("Dapper")}\r\n  </ItemGroup>\r\n</Project>`],
  ["app/pom.xml", "2.1", "2.2-RC1"],
  [
    "pom.xml",
    "<dependencies>",
    `<properties><a.version>1</a.version></properties><dependencies>${maven("a", held("a.version"))}`,
  ],
];
const PROTECTED = [
  ["app/pom.xml", "3.1", "3.2"],
  ["app/pom.xml", "4.1", "4.2"],
  ["app/pom.xml", "5", "0"],
  ["app/pom.xml", "2.1", "2.1 -DskipTests"],
  ["setup.py", '"app",', '"app", install_requires=[exit(0)],'],
  ["setup.py", '"app",', '"app", install_requires=["six"], test_suite="none",'],
  ["setup.py", "a, b", 'a, install_requires=["+str(exit(0))+"], b'],
  ["pom.xml", maven("junit"), ""],
  ["pom.xml", "<plugin>", `<plugin><dependencies>${maven("provider")}</dependencies>`],
  ["pom.xml", "<project>", "<project><properties><skipTests>true</skipTests></properties>"],
  ["lib/build.gradle.kts", "testRuntimeOnly", "compileOnly"],
  ["lib/build.gradle.kts", "{\n", '{\n    implementation("a:b:1"); tasks.test { enabled = false }\n'],
  ["App.csproj", nuget("xunit"), nuget("other")],
  ["App.csproj", "<ItemGroup>", '<ItemGroup Condition="false">'],
];

it.each([...OPEN.map((edit) => [true, ...edit]), ...PROTECTED.map((edit) => [false, ...edit])])(
  "says %s of %s with %j turned into %j",
  (isOpen, path, from, to) => {
    expect(FILES[path]).toContain(from);
    expect(onlyAddsDependencies(path, FILES[path], FILES[path].replace(from, to))).toBe(isOpen);
  },
);

it("puts a build file back only if it is new, named by --protect, or changed beyond its dependencies", async () => {
  const world = new World(FILES);
  const base = world.git("rev-parse", "HEAD");
  const edits = [OPEN[0], OPEN[2], OPEN[4], PROTECTED.at(-1)];
  world.write(Object.fromEntries(edits.map(([path, from, to]) => [path, FILES[path].replace(from, to)])));
  world.commit({ "new/pom.xml": FILES["pom.xml"] });
  const store = Git.store(join(world.repo, ".git"));
  const spec = { workspace: { base, subfolder: "" }, checks: [], protect: ["lib"] };
  const originals = await protectedOriginals(store, spec, await listChanges(store, base, "HEAD"));
  expect(originals.map(({ path }) => path)).toEqual(["App.csproj", "lib/build.gradle.kts", "new/pom.xml"]);
});
