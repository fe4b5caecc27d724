// The tutorial's commands as they stand, with the real Codex. Only `agent add` gains flags, which name the scripted model.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { FINISH } from "../../src/testing/drivers/issues.ts";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { HARNESSES, SANDBOX } from "../support/suites.ts";
import { World } from "../support/world.ts";
import { targetOf } from "./targets.ts";

const page = readFileSync(join(PACKAGE_ROOT, "docs/tutorial.md"), "utf8");
const blocks = (language) => page.match(RegExp(`(?<=\`\`\`${language}\n).*?(?=\`\`\`)`, "gs")).join("");

it.runIf(HARNESSES && SANDBOX)("follows the tutorial to two merged issues", { timeout: 240_000 }, async () => {
  // `hyphenate` is on the user's PATH alone, as cargo or a version manager's Node is, so a login shell would lose it.
  const work = ["hyphenate slug.js", "echo Slugs > README.md", "echo Example >> README.md"];
  const model = await startScriptedModel(work.flatMap((shell) => [{ shell }, FINISH, { text: "Reported." }]));
  onTestFinished(model.close);
  const world = new World(null, { OPENAI_API_KEY: "dummy-key" });
  const bin = join(world.env.HOME, "tools/bin");
  mkdirSync(bin, { recursive: true });
  const PATH = `${bin}:${targetOf("codex").env.PATH}:${world.env.PATH}`;
  const scripts = {
    hyphenate: `sed -i 's/;/.replaceAll(" ", "-");/' "$1"`,
    bulldog: `[ "$1" != agent ] || set -- "$@" --model scripted-1 --base-url ${model.url}\nexec node "${world.cli}" "$@"`,
  };
  for (const [name, body] of Object.entries(scripts))
    writeFileSync(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });

  const { stdout } = await promisify(execFile)("bash", ["-e", "-o", "pipefail", "-c", blocks("sh")], {
    cwd: world.root,
    env: { ...world.env, PATH, TMPDIR: world.root },
  });

  expect(stdout.split(blocks("text"))).toHaveLength(3);
  expect(stdout).toContain("Exit code 3: it needs you");
  expect(JSON.stringify(model.requests.at(-1).body)).toMatch(/Write a README.*Add an example/);
  const git = (...args) => world.git("-C", "../slugs", ...args);
  expect(git("log", "--format=%s")).toBe("Write a README\nJoin the words of a slug with hyphens\nTest slugs\nStart");
  expect(git("show", "HEAD:README.md")).toBe("Slugs\nExample");
});
