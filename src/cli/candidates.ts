// What may come next on a command line, read from the command tree.
import { setTimeout as sleep } from "node:timers/promises";
import type { Argument, Command, Option } from "commander";
import type { BulldogClient } from "../client/client.ts";

type Candidate = [word: string, ...description: string[]];
type Source = () => Promise<(string | Candidate)[]>;

const SERVER_WAIT_MS = 2000;
const PATHS = /^(file|dir|folder|suite)$/;

/** Asks a server that is up, and starts none. */
function served(ask: (client: BulldogClient) => Promise<Candidate[]>): Source {
  return async () => {
    const answer = (await import("./connect.ts")).connectIfUp().then((client) => (client ? ask(client) : []));
    return Promise.race([answer.catch(() => []), sleep(SERVER_WAIT_MS, [], { ref: false })]);
  };
}

const issues = served(async (client) => (await client.listIssues()).map(({ key, title }) => [key, title]));
const saved = served(async (client) => (await client.listAgents()).map(({ name }) => [name, "saved agent"]));
const harnesses: Source = async () => Object.keys((await import("../drivers/harnesses.ts")).HARNESSES);
const agents: Source = async () => (await Promise.all([harnesses(), saved()])).flat();
const variables: Source = async () => Object.keys(process.env);

/** Values that the tree does not hold, as `--help` would pay to load them: by flag, argument, or command and argument. */
const SOURCES: Record<string, Source> = {
  issue: issues,
  run: issues,
  harness: async () => Object.keys((await import("../drivers/home/pins.ts")).PINS),
  status: async () => (await import("../protocol/issue.ts")).issueStatus.options,
  "get|set|reset": async () => ["get", "set", "reset"],
  "settings key": async () => Object.keys((await import("../protocol/settings.ts")).SETTINGS),
  ...Object.fromEntries(["set", "pause", "resume", "rm"].map((verb) => [`agent ${verb} name`, saved])),
  "--agent": agents,
  "--fallback": agents,
  "--race": agents,
  "--harness": harnesses,
  "--env": variables,
  "--secret": variables,
  "--permissions": async () => (await import("../protocol/modes.ts")).permissionMode.options,
  "--withhold": async () => (await import("../protocol/claims.ts")).claim.options,
  "--event": async () => (await import("../protocol/webhooks.ts")).webhookEvent.options,
  "--scope": async () => (await import("../protocol/access.ts")).tokenScope.options,
  "--scenario": async () => (await import("../testing/scenarios/index.ts")).SCENARIOS.map(({ name }) => name),
};

const pathOf = (command: Command): string[] => (command.parent ? [...pathOf(command.parent), command.name()] : []);
const findOption = (command: Command, flag: string): Option | undefined =>
  command.options.find(({ long, short, required }) => required && (long === flag || short === flag));

async function valuesOf(command: Command, taker: Option | Argument): Promise<Candidate[] | undefined> {
  const name = "flags" in taker ? (/<(.*)>/.exec(taker.flags)?.[1] ?? "") : taker.name();
  if (PATHS.test(name)) return undefined;
  const source = SOURCES["flags" in taker ? `${taker.long}` : [...pathOf(command), name].join(" ")] ?? SOURCES[name];
  const values = taker.argChoices ?? (await source?.()) ?? [];
  return values.map((value) => (typeof value === "string" ? [value] : value));
}

/** The command that `words` reach, how many arguments it has been given, and the flag that awaits a value. */
function follow(program: Command, words: string[]): { command: Command; given: number; option?: Option } {
  let [command, given] = [program, 0];
  let option: Option | undefined;
  for (const word of words[0] === "help" ? words.slice(1) : words) {
    const child = command.commands.find((each) => each.name() === word || each.aliases().includes(word));
    if (option) option = undefined;
    else if (word.startsWith("-")) option = findOption(command, word);
    else if (child) command = child;
    else given += 1;
  }
  return { command, given, option };
}

/** What the last of `words`, which may be empty, can become. Undefined stands for a file's name. */
export async function findCandidates(program: Command, words: string[]): Promise<Candidate[] | undefined> {
  const word = words.at(-1) ?? "";
  const { command, given, option } = follow(program, words.slice(0, -1));
  const [prefix = "", flag = ""] = (!option && /^(--[^=]+)=/.exec(word)) || [];
  const isFlag = word.startsWith("-");
  const argument = command.registeredArguments.find(({ variadic }, at) => variadic || at === given);
  const taker = option ?? (isFlag ? findOption(command, flag) : argument);
  const help = command.createHelp();
  const names = (): Candidate[] =>
    isFlag
      ? help
          .visibleOptions(command)
          .flatMap(({ flags, description }) =>
            (flags.match(/--[\w-]+/g) ?? []).map((long): Candidate => [long, description]),
          )
      : help.visibleCommands(command).map((each) => [each.name(), each.description()]);
  return (taker ? await valuesOf(command, taker) : names())
    ?.map(([value, ...rest]): Candidate => [prefix + value, ...rest])
    .filter(([value]) => value.startsWith(word));
}
