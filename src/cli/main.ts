#!/usr/bin/env node
import { CommanderError } from "commander";
import { toFailure } from "../protocol/errors.ts";
import { EXIT, exitCodeOfError } from "./exit.ts";
import { inert, printJson } from "./output.ts";
import { createProgram } from "./program.ts";

// A reader that went away, or a closed terminal, ends this command and never the work.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => process.exit());

const program = createProgram(process.argv[2]);

/** Commander names the cause of bad usage, and never the next step. */
function describeUsage({ code, message }: CommanderError): string {
  let [command, line] = [program, "bulldog"];
  for (const word of process.argv.slice(2)) {
    const next = command.commands.find((each) => each.name() === word);
    if (next) [command, line] = [next, `${line} ${word}`];
    else break;
  }
  const cause = message.replace(/^error: /, "").replace(/(?<![.)])$/, ".");
  const takesText = command.registeredArguments.some((each) => /task|text|message/.test(each.name()));
  const quoting = code === "commander.excessArguments" && takesText ? " Put text with spaces in quotes." : "";
  return `${cause}${quoting} See \`${line} --help\`.`;
}

function report(error: unknown): void {
  if (error instanceof CommanderError && error.exitCode === 0) process.exit(0);
  const isUsage = error instanceof CommanderError;
  const { code, message } = isUsage ? { code: "bad_usage", message: describeUsage(error) } : toFailure(error);
  if (!isUsage || error.code !== "commander.help")
    process.stderr.write(`bulldog: ${inert(message).replaceAll("\n", " ")}\n`);
  if (process.argv.includes("--json"))
    printJson({ ok: false, issues: [{ code, path: (error as { path?: string }).path }] });
  process.exitCode = isUsage ? EXIT.badInput : exitCodeOfError(code);
}

program.parseAsync().catch(report);
