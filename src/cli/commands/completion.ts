// Each script in completions/ hands the words so far to `bulldog __complete`. That prints a line for each candidate,
// with a tab before its description, or exits 1 where the shell should offer file names.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { PACKAGE_ROOT } from "../../host/install.ts";
import { findCandidates } from "../candidates.ts";
import { type CommonOptions, inert, print } from "../output.ts";

export async function completion(shell: string, options: CommonOptions): Promise<void> {
  const script = readFileSync(join(PACKAGE_ROOT, "completions", `bulldog.${shell}`), "utf8");
  print(options, { shell, script }, script.trimEnd());
}

export async function complete(program: Command, words: string[]): Promise<void> {
  const candidates = await findCandidates(program, words);
  const plain = (text: string): string => inert(text).replace(/\s+/g, " ");
  const lines = candidates?.map((candidate) => `${candidate.map(plain).join("\t")}\n`);
  // A request to a server that does not answer must not keep the prompt waiting.
  process.stdout.write(lines?.join("") ?? "", () => process.exit(lines ? 0 : 1));
}
