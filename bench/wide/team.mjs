// Copies a store to PostgreSQL, and times the team's commands and everything that reads against a team server.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { startPostgres } from "../../test/support/postgres.mjs";
import { CLI } from "../support.mjs";
import { readingCommands } from "./commands.mjs";
import { readingRoutes, routeTimer } from "./routes.mjs";
import { commandTimer, FINISH } from "./store.mjs";

const SUFFIX = ", team";

export async function teamServer(store) {
  const { root, env, sheet, agent } = store;
  const [postgres, children, localPids] = [await startPostgres(), [], sheet.pids];
  /** Times a foreground command up to its first line, and resolves with that. */
  const start = (name, args, more) =>
    sheet.time(name, async () => {
      const options = { env: { ...env, BULLDOG_HOME: join(root, name), ...more }, stdio: ["ignore", "pipe", "ignore"] };
      const child = spawn(process.execPath, [CLI, name, ...args, "--json"], options);
      children.unshift({ child, ended: once(child, "exit") });
      sheet.pids = [...sheet.pids, child.pid];
      for await (const line of child.stdout.iterator({ destroyOnReturn: false })) return JSON.parse(line);
      throw new Error(`bulldog ${name} ended at once.`);
    });
  try {
    const [direct, database] = [commandTimer(store, sheet), `--database-url=${postgres.url}`];
    await direct("copy", database);
    const makeToken = async (scope) =>
      (await direct("token create, in the database", scope, `--scope=${scope}`, database, "--json")).token;
    const [token, runnerToken] = [await makeToken("operator"), await makeToken("runner")];
    const { url } = await start("serve", [database, "--port=0"]);
    await start("runner", ["--connect", url], { BULLDOG_TOKEN: runnerToken });
    const command = commandTimer({ ...store, env: { ...env, BULLDOG_URL: url, BULLDOG_TOKEN: token } }, sheet, SUFFIX);
    await readingCommands(store, command);
    await readingRoutes(store, routeTimer({ url, token }, sheet, SUFFIX));
    await command("run", "Task", ...agent([[{ write: { fixed: "" } }, FINISH]]), "--check", "test -f fixed");
  } finally {
    sheet.pids = localPids;
    for (const { child, ended } of children) {
      child.kill();
      await ended;
    }
    await postgres.remove();
  }
}
