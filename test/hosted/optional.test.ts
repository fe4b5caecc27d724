import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Home } from "../../src/host/home.ts";
import { loadOptional } from "../../src/host/optional.ts";
import { writeFiles } from "../support/world.ts";

test("a missing SDK names the command that adds it, and one in the home is found", () => {
  const home = new Home(mkdtempSync(join(tmpdir(), "bulldog sdks-")));
  onTestFinished(() => rmSync(home.root, { recursive: true }));
  const command = `npm install --ignore-scripts --prefix '${home.root}/sdks' "@anthropic-ai/sdk@^1.`;
  expect(() => loadOptional("sample-sdk", home, ["@anthropic-ai/sdk"])).toThrow(command);
  writeFiles(home.root, { "sdks/node_modules/sample-sdk/index.js": "exports.answer = 42;" });
  expect(loadOptional("sample-sdk", home)).toEqual({ answer: 42 });
});
