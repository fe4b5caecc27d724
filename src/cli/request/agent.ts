// Turns the agent flags into a command that is known to exist, and the variables that go with it.

import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import which from "which";
import { findHarness } from "../../drivers/harnesses.ts";
import { loginLocations } from "../../drivers/home/profiles.ts";
import { findProgram, installFix, nodeFix } from "../../drivers/home/survey.ts";
import { CREDENTIAL_VARIABLES } from "../../environments/kinds.ts";
import { Home } from "../../host/home.ts";
import { AMBIENT_VARIABLES, pickVariables } from "../../host/variables.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { AgentSpec, IssueSpec, Variables } from "../../protocol/issue.ts";
import { isLaunched, isLocal, isStanding } from "../../protocol/place.ts";
import { serverSecrets } from "../../protocol/server-secrets.ts";
import { splitWords } from "../../workspace/shell.ts";
import { isRemote } from "../remote.ts";

function splitCommand(line: string): string[] {
  const words = splitWords(line);
  if (words) return words;
  const message = "--command runs without a shell, so it takes no pipe, redirection or comment. Use sh -c '…'.";
  throw new BulldogError("bad_command", message);
}

/** The harness runs in another folder, so a file named from this one needs its full path. */
function anchor(word: string): string {
  return /[./]/.test(word) && existsSync(word) && statSync(word).isFile() ? resolve(word) : word;
}

/** True if the agent will start on a machine whose programs and paths this one knows nothing of. */
export const isElsewhere = (on: string | undefined): boolean => isRemote() || !isLocal(on);

export function resolveAgent(
  name: string,
  { command, model, baseUrl, on }: { on?: string; command?: string; model?: string; baseUrl?: string },
): AgentSpec {
  const harness = findHarness(name);
  if (harness.loadProvider) return { harness: name, command: [name], baseUrl };
  const [program, ...args] = command === undefined ? [harness.program ?? ""] : splitCommand(command);
  if (!program)
    throw new BulldogError("bad_command", `--agent ${name} needs --command, such as --command "my-agent --acp".`);
  if (baseUrl && !harness.takesBaseUrl) {
    throw new BulldogError(
      "bad_usage",
      `--agent ${name} takes no --base-url. Pass the agent's own variable with --env.`,
    );
  }
  if (isElsewhere(on)) return { harness: name, command: [program, ...args], model, baseUrl };
  const path = command === undefined ? findProgram(new Home(), name) : which.sync(program, { nothrow: true });
  if (!path) {
    const fix = command === undefined ? installFix(name) : "Check --command and PATH.";
    throw new BulldogError("harness_missing", `${program} was not found. ${fix}`);
  }
  const tooOld = command === undefined && nodeFix(name, path);
  if (tooOld) throw new BulldogError("node_too_old", tooOld);
  return { harness: name, command: [resolve(path), ...args.map(anchor)], model, baseUrl };
}

/** The values that an issue takes from the shell that this command runs in. A standing runner has its own. */
export function captureVariables(
  { agent, fallback, env, secrets, on }: Pick<IssueSpec, "on" | "agent" | "fallback" | "env" | "secrets">,
  isUpdate = false,
): Variables {
  if (isRemote() || isStanding(on)) return {};
  const logins = [agent, ...fallback].flatMap(({ harness }) => [
    ...findHarness(harness).keys,
    ...loginLocations(harness),
  ]);
  const named = [...env, ...secrets, ...[agent, ...fallback].flatMap(serverSecrets)];
  const unset = named.find((name) => process.env[name] === undefined);
  // An update leaves the issue its stored value for whatever this shell lacks.
  if (unset && !isUpdate)
    throw new BulldogError(
      "variable_missing",
      `${unset.split("=")[0]} is not set in this shell. Export it, and pass its name alone.`,
    );
  return pickVariables(process.env, [
    ...AMBIENT_VARIABLES,
    ...logins,
    ...named,
    ...(isLaunched(on) ? CREDENTIAL_VARIABLES : []),
  ]);
}
