import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "shell-quote";
import { createProgram } from "../../src/cli/program.ts";
import { PACKAGE_ROOT } from "../../src/host/install.ts";

export const read = (path) => readFileSync(join(PACKAGE_ROOT, path), "utf8");

export const PAGES = readdirSync(join(PACKAGE_ROOT, "docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

const BLOCK = /^ *```(\w*)\n([\s\S]*?)^ *```|(?<=\n\n)((?: {4}.*\n)+)/gm;

/** A page's fenced and indented code. */
export const blocksOf = (page) =>
  [...read(page).matchAll(BLOCK)].map(([, language, fenced, indented]) => ({ language, code: fenced ?? indented }));
export const proseOf = (page) => read(page).replace(BLOCK, "");

export const commandsUnder = (command) => [command, ...command.commands.flatMap(commandsUnder)];

/** Parses what follows `bulldog` in a line of shell, and runs nothing. Gives the command reached, or throws. */
export function parseLine(line) {
  const words = parse(line, (name) => name).map((word) => (word.op === "glob" ? word.pattern : word));
  const end = words.findIndex((word) => typeof word !== "string");
  const program = createProgram();
  let reached = program;
  for (const command of commandsUnder(program)) {
    command.configureOutput({ writeOut() {}, writeErr() {} });
    if (command.commands.length === 0 || command.options.some(({ long }) => long === "--json"))
      command.action(() => {
        reached = command;
      });
  }
  program.parse(end < 0 ? words : words.slice(0, end), { from: "user" });
  return reached;
}
