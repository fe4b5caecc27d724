// The manual's examples, run by Node's own test runner against the built package.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";

const read = (name) => readFileSync(join(PACKAGE_ROOT, name), "utf8");
const [port, driver] = read("docs/testing.md").match(/(?<=```js\n).*?(?=```)/gs);
const node = (input) =>
  spawnSync(process.execPath, ["--input-type=module"], {
    cwd: PACKAGE_ROOT,
    env: { PATH: "/usr/bin" },
    input,
    encoding: "utf8",
  });

it.each([
  ["port", port, /pass 18\n. fail 0/],
  ["driver", driver, /refused.*yes.*pass 2\n. fail 0/s],
  ["embed", read("examples/embed/embed.mjs"), /item\.delta.*The run succeeded\. The agent reported: I said it back\./s],
])("runs the %s example", (_, source, output) => {
  expect(node(source)).toMatchObject({ status: 0, stdout: expect.stringMatching(output) });
});

it("fails a driver that hides a spent quota, and one that enforces no mode that it claims", () => {
  const broken = driver.replace("=== 429", "=== 0").replace('["approve-all"]', '["deny-all"]');
  expect(node(broken)).toMatchObject({ status: 1, stdout: expect.stringMatching(/pass 0\n. fail 2/) });
});
