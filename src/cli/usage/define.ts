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

/** Adds a command whose code is the export `name` of the module that `from` loads. */
export function define<Name extends string>(
  parent: Command,
  name: Name,
  { usage, does, example, from }: Definition<Name>,
): Command {
  return parent
    .command(usage)
    .description(does)
    .option("--json", "print JSON")
    .addHelpText("after", `\nExample:\n  bulldog ${example}`)
    .action(async (...args) => (await from())[name](...args));
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const DETACH = "return at once and leave the issue running";
