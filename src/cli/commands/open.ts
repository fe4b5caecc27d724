import openInBrowser from "open";
import which from "which";
import { HARNESSES } from "../../drivers/harnesses.ts";
import { loginLocations } from "../../drivers/home/profiles.ts";
import { AMBIENT_VARIABLES, pickVariables } from "../../host/variables.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, print, progress } from "../output.ts";
import { isRemote, remoteServer } from "../remote.ts";

/** What git needs in order to commit a merge as the user. */
const IDENTITY_VARIABLES = [
  ...["HOME", "XDG_CONFIG_HOME", "TMPDIR", "GIT_CONFIG_GLOBAL", "SSH_AUTH_SOCK", "GNUPGHOME"],
  ...["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"],
];

export async function open(options: CommonOptions & { print?: boolean; env?: string[] }): Promise<void> {
  const harnesses = Object.entries(HARNESSES);
  const logins = harnesses.flatMap(([name, { keys }]) => [...keys, ...loginLocations(name)]);
  const names = [...AMBIENT_VARIABLES, ...IDENTITY_VARIABLES, "BULLDOG_ISOLATED", ...logins, ...(options.env ?? [])];
  const client = await connect();
  const shell = {
    cwd: process.cwd(),
    harnesses: harnesses
      .filter(([, { program }]) => program && which.sync(program, { nothrow: true }))
      .map(([name]) => name),
    variables: pickVariables(process.env, names),
  };
  const { code } = await client.createBrowserCode(isRemote() ? { cwd: "", harnesses: [], variables: {} } : shell);
  // A fragment is never sent to a server, and the page removes it at once.
  const url = `${(isRemote() ? remoteServer() : await client.status()).url}/#code=${code}`;
  print(options, { url }, url);
  if (options.json || options.print) return;
  progress("Opening the console. This link works once, for two minutes.");
  await openInBrowser(url).catch(() => progress("No browser could be started. Open the link yourself."));
}
