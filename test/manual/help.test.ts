import { expect, it } from "vitest";
import { createProgram } from "../../src/cli/program.ts";
import { commandsUnder, parseLine } from "./support.ts";

const lineOf = (command) => (command.parent ? `${lineOf(command.parent)} ${command.name()}` : "bulldog");

function helpOf(command) {
  let text = "";
  command.configureOutput({ writeOut: (part) => (text += part) }).outputHelp();
  return text;
}

const commands = commandsUnder(createProgram()).filter((command) => command.name() !== "__complete");

it.each(commands.map((command) => [lineOf(command), command]))("%s has help with an example", (line, command) => {
  const [, example] = /\nExample:\n {2}bulldog (.*)/.exec(helpOf(command));
  expect(`${lineOf(parseLine(example))} `.startsWith(`${line} `)).toBe(true);
  expect([command.description(), ...command.options.map(({ description }) => description)]).not.toContain("");
  if (command.commands.length === 0) expect(command.options.map(({ long }) => long)).toContain("--json");
});

it("puts five commands first, and every command under a heading", () => {
  const help = helpOf(createProgram());
  const [, , , first] = help.split("\n\n");
  expect(first.match(/^ {0,2}\w+/gm).map((word) => word.trim())).toEqual("Start demo run ls show merge".split(" "));
  expect(help, "Add the command to GROUPS in cli/program.ts").not.toContain("Commands:");
});
