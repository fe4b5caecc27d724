import { join } from "node:path";
import { expect, it } from "vitest";
import { findOrigin, makeProject } from "../../src/evals/project.ts";
import { Home } from "../../src/host/home.ts";
import { World } from "../support/world.ts";

it("takes a submodule in as files, so that its history cannot show a hidden one", async () => {
  const world = new World({ "open.js": "", "hidden.js": "The answer" });
  world.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", world.repo, "lib");
  world.git("rm", "--quiet", "open.js", "hidden.js");
  world.commit({});
  const [origin, secret] = [await findOrigin({}, world.repo), join(world.repo, "lib/hidden.js")];
  const project = await makeProject(new Home(world.home), join(world.root, "task"), {}, origin, [secret]);
  expect(world.git("-C", project, "ls-files").split("\n")).toEqual([".gitmodules", "lib/open.js"]);
  expect(world.git("-C", join(project, "lib"), "log", "--format=%s")).toBe("Start");
});
