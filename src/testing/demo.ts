// The sample project and the scripted agent behind `bulldog demo`.
import type { Script } from "./script.ts";

export const DEMO_TASK = "Make the parser accept dates";
export const DEMO_CHECK = "node --test --test-reporter=spec";

const parser = (dates: string): string => `export function parse(text) {
  if (/^-?\\d+$/.test(text)) return Number(text);
${dates}  return text;
}
`;

const dateRule = (
  month: string,
): string => `  const [, year, month, day] = /^(\\d{4})-(\\d\\d)-(\\d\\d)$/.exec(text) ?? [];
  if (year) return new Date(Date.UTC(year, ${month}, day));
`;

export const DEMO_FILES: Record<string, string> = {
  "package.json": '{ "name": "sample", "type": "module", "scripts": { "test": "node --test" } }\n',
  "parser.js": parser(""),
  "parser.test.js": `import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "./parser.js";

test("numbers", () => assert.equal(parse("42"), 42));
test("dates", () => assert.deepEqual(parse("2024-03-09"), new Date("2024-03-09")));
`,
};

/** It first claims to be done with the month off by one, and is sent back. */
export const DEMO_SCRIPT: Script = {
  turns: [
    [
      { say: "I will add a rule for dates to the parser." },
      { write: { "parser.js": parser(dateRule("month")) } },
      { finish: "The parser accepts dates, and all tests pass." },
    ],
    [
      { say: "The date came out a month late, because Date.UTC counts months from zero." },
      { write: { "parser.js": parser(dateRule("month - 1")) } },
      { run: DEMO_CHECK },
      { finish: "The parser accepts dates. I fixed the month, which was off by one." },
    ],
  ],
};
