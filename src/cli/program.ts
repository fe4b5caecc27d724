import { Command } from "commander";
import { VERSION } from "../host/install.ts";
import { addAccess } from "./usage/access.ts";
import { addAgentCore } from "./usage/agentcore.ts";
import { addAuthority } from "./usage/authority.ts";
import { addEnvironments } from "./usage/env.ts";
import { addEvals } from "./usage/evals.ts";
import { addActions, addReading } from "./usage/issues.ts";
import { addMachine, addViewers } from "./usage/machine.ts";
import { addPeople } from "./usage/people.ts";
import { addRun } from "./usage/run.ts";
import { addSignals } from "./usage/signals.ts";
import { addSpend } from "./usage/spend.ts";
import { addTeam } from "./usage/team.ts";

/** The headings of `--help`, each with its commands in order. */
const GROUPS = {
  "Start here:": "demo run ls show merge",
  "Look closer:": "open logs diff wait notes",
  "Judge and steer:": "approve reject retry cancel answer say interrupt",
  "Agents and spend:": "setup agent settings usage race eval",
  "This machine:": "doctor status stop gc completion",
  "Contracts and status:": "contract move reassess requests activity observed",
  "Other machines and teams:": "env serve runner runners token company copy agentcore",
  "Integrate and debug:": "webhook events replay trace",
};

function groupCommands(program: Command): void {
  const listed = Object.entries(GROUPS).flatMap(([heading, names]) =>
    names.split(" ").flatMap((name) => program.commands.find((each) => each.name() === name)?.helpGroup(heading) ?? []),
  );
  // Commander prints commands, and so their headings, in the order of this list.
  (program.commands as Command[]).splice(0, Infinity, ...new Set([...listed, ...program.commands]));
}

const SECTIONS = [
  addReading,
  addRun,
  addActions,
  addPeople,
  addAuthority,
  addSpend,
  addEvals,
  addSignals,
  addEnvironments,
  addAgentCore,
  addTeam,
  addAccess,
  addViewers,
  addMachine,
];

/** With the name of the command that is `wanted`, the sections after its own are left out, which saves their time. */
export function createProgram(wanted?: string): Command {
  const program = new Command("bulldog")
    .description("Run coding agents unattended, and prove their work with your own checks.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  for (const add of SECTIONS) {
    add(program);
    if (program.commands.some((each) => each.name() === wanted)) break;
  }
  groupCommands(program);
  return program
    .commandsGroup("This machine:")
    .helpCommand("help [command]", "print a command's flags and an example")
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText("after", '\nExample:\n  bulldog run "Make the parser accept dates" --check "npm test"');
}
