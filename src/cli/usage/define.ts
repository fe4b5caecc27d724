import type { Command } from "commander";

// biome-ignore lint/suspicious/noExplicitAny: commander hands each action its own arguments
type Action = (...args: any[]) => Promise<void>;

const lineOf = (command: Command): string => (command.parent ? `${lineOf(command.parent)} ` : "") + command.name();

/** Adds a command with no code, as a parent of subcommands is. `example` is what follows the command's name. */
export function declare(parent: Command, usage: string, does: string, example = ""): Command {
  const command = parent.command(usage).description(does);
  return command.addHelpText("after", () => `\nExample:\n  ${lineOf(command)} ${example}`.trimEnd());
}

/** Adds a command whose code is the export of the same name. `load` is called only when it runs. */
export function define<Name extends string>(
  parent: Command,
  load: () => Promise<Record<Name, unknown>>,
  usage: NoInfer<Name | `${Name} ${string}`>,
  does: string,
  example?: string,
): Command {
  const command = declare(parent, usage, does, example).option("--json", "print JSON");
  return command.action(async (...args) => ((await load())[command.name() as Name] as Action)(...args));
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const DETACH = "return at once and leave the issue running";
