import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { SETTINGS } from "../../src/protocol/settings.ts";
import { blocksOf, PAGES, parseLine, proseOf, read } from "./support.ts";

const SHOWS_HELP = ["commander.helpDisplayed", "commander.version"];
/** A sentence may name a command or a flag without the values that it needs. */
const INCOMPLETE = ["help", "missingArgument", "optionMissingArgument", "missingMandatoryOptionValue"].map(
  (code) => `commander.${code}`,
);

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

function resolves(page, link) {
  const [path, anchor] = link.split("#");
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(PACKAGE_ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

function faultsOf(lines, allowed) {
  return lines.flatMap((line) => {
    try {
      parseLine(line);
      return [];
    } catch ({ code, message }) {
      return allowed.includes(code) ? [] : [`bulldog ${line}: ${message}`];
    }
  });
}

const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, capture]) => capture);

describe.each(["README.md", ...PAGES])("%s", (page) => {
  it("has no broken link", () => {
    const links = captures(proseOf(page), /\]\((?!https?:)([^)\s]+)\)/g);
    expect(links.filter((link) => !resolves(page, link))).toEqual([]);
  });

  it("has only command lines that parse", () => {
    const lines = blocksOf(page)
      .filter(({ language }) => [undefined, "", "sh", "console"].includes(language))
      .flatMap(({ code }) =>
        captures(code.replaceAll("\\\n", ""), /(?:^|[ (])bulldog (?=[a-z-])((?:"[^"\n]*"|[^)\n])*)/gm),
      );
    const mentions = captures(proseOf(page), /`bulldog ((?![A-Z])[^`]+)`/g);
    expect([...faultsOf(lines, SHOWS_HELP), ...faultsOf(mentions, [...SHOWS_HELP, ...INCOMPLETE])]).toEqual([]);
  });
});

it("would notice a broken link or command", () => {
  expect(["cli.md#exit-codes", "cli.md#exit", "gone.md"].map((link) => resolves("docs/api.md", link))).toEqual([
    true,
    false,
    false,
  ]);
  expect(faultsOf(["shw x", "ls --limt 2", "ls extra", "agent ad x", "run x --mode fast"], INCOMPLETE)).toHaveLength(5);
});

it("lists every page in the README's table", () => {
  const rows = read("README.md").match(/^\|.*/gm).join();
  expect(PAGES.filter((page) => !rows.includes(`(${page})`))).toEqual([]);
});

it("walks a run through files that exist", () => {
  const files = captures(read("docs/architecture.md"), /`(\w+\/[\w/-]+\.ts)`/g);
  expect(files).toContain("runner/job.ts");
  expect(files.filter((file) => !existsSync(join(PACKAGE_ROOT, "src", file)))).toEqual([]);
});

it("describes every setting", () => {
  expect(Object.keys(SETTINGS).filter((key) => !read("docs/configuration.md").includes(`\`${key}\``))).toEqual([]);
});
