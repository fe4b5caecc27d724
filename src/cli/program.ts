import { Command } from "commander";
import { VERSION } from "../host/install.ts";
import { addAccess } from "./usage/access.ts";
import { addAgentCore } from "./usage/agentcore.ts";
import { addAuthority } from "./usage/authority.ts";
import { addEnvironments } from "./usage/env.ts";
import { addEvals } from "./usage/evals.ts";
import { addActions, addReading } from "./usage/issues.ts";
import { addMachine } from "./usage/machine.ts";
import { addPeople } from "./usage/people.ts";
import { addRun } from "./usage/run.ts";
import { addSignals } from "./usage/signals.ts";
import { addSpend } from "./usage/spend.ts";
import { addTeam } from "./usage/team.ts";

export function createProgram(): Command {
  const program = new Command("bulldog")
    .description("Run coding agents unattended, and prove their work with your own checks.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  addRun(program);
  addEvals(program);
  addReading(program);
  addActions(program);
  addPeople(program);
  addAuthority(program);
  addSpend(program);
  addSignals(program);
  addEnvironments(program);
  addAgentCore(program);
  addMachine(program);
  addTeam(program);
  addAccess(program);
  return program;
}
