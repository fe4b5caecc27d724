#!/usr/bin/env node
import { CommanderError } from "commander";
import { toFailure } from "../protocol/errors.ts";
import { EXIT, exitCodeOfError } from "./exit.ts";
import { inert, printJson } from "./output.ts";
import { createProgram } from "./program.ts";

// A reader that went away, or a closed terminal, ends this command and never the work.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => process.exit());

function report(error: unknown): void {
  if (error instanceof CommanderError && error.exitCode === 0) process.exit(0);
  const isUsage = error instanceof CommanderError;
  const { code, message } = isUsage
    ? { code: "bad_usage", message: error.message.replace(/^error: /, "") }
    : toFailure(error);
  if (!isUsage || error.code !== "commander.help")
    process.stderr.write(`bulldog: ${inert(message).replaceAll("\n", " ")}\n`);
  if (process.argv.includes("--json"))
    printJson({ ok: false, issues: [{ code, path: (error as { path?: string }).path }] });
  process.exitCode = isUsage ? EXIT.badInput : exitCodeOfError(code);
}

createProgram().parseAsync().catch(report);
