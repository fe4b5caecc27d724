import type { Command } from "commander";

// biome-ignore lint/suspicious/noExplicitAny: commander hands each action its own arguments
type Action = (...args: any[]) => Promise<void>;

export interface Definition<Name extends string> {
  usage: string;
  does: string;
  example: string;
  /** A command's code is loaded only when it runs. */
  from(): Promise<Record<NoInfer<Name>, Action>>;
}

/** Adds a command with its help and no code, which is all that a parent of subcommands needs. */
export function declare(parent: Command, usage: string, does: string, example: string): Command {
  return parent.command(usage).description(does).addHelpText("after", `\nExample:\n  bulldog ${example}`);
}

/** Adds a command whose code is the export `name` of the module that `from` loads. */
export function define<Name extends string>(
  parent: Command,
  name: Name,
  { usage, does, example, from }: Definition<Name>,
): Command {
  return declare(parent, usage, does, example)
    .option("--json", "print JSON")
    .action(async (...args) => (await from())[name](...args));
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const DETACH = "return at once and leave the issue running";
