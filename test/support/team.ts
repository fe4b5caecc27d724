// A team server for one test: real replicas on PostgreSQL behind one address, and standing runners.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { BulldogClient } from "../../src/client/index.ts";
import { endTree } from "../../src/host/processes.ts";
import { StandingHome } from "../../src/runner/standing.ts";
import { createCompany, ensureDefaultCompany } from "../../src/store/company/companies.ts";
import { createToken } from "../../src/store/company/tokens.ts";
import { openDatabase } from "../../src/store/database.ts";
import { emptyPostgres } from "./databases.ts";
import { World } from "./world.ts";

export const until = (condition, timeout = 60_000) => vi.waitUntil(condition, { timeout, interval: 50 });
export const isRunning = ({ child }) => child.exitCode === null && child.signalCode === null;

/** Resolves with the first line of JSON that a foreground command prints. */
async function announcement(command) {
  await until(() => command.stdout.includes("\n") || !isRunning(command));
  if (!isRunning(command)) throw new Error(`It ended at once: ${(await command.ended).stderr}`);
  return JSON.parse(command.stdout.split("\n")[0]);
}

/** A load balancer: each connection goes to the next of `targets()`. `cut()` drops all, and `isDown` refuses new ones. */
export async function balancer(targets) {
  const sockets = new Set();
  let turn = 0;
  const front = { isDown: false, cut: () => [...sockets].map((socket) => socket.destroy()) };
  const server = createServer({ noDelay: true }, (client) => {
    const url = !front.isDown && targets()[turn++ % targets().length];
    if (!url) return void client.destroy();
    const ends = [client, connect({ port: new URL(url).port, host: "127.0.0.1", noDelay: true })];
    for (const [at, socket] of ends.entries()) {
      sockets.add(socket.on("error", () => ends[1 - at].destroy()).on("close", () => sockets.delete(socket)));
      socket.pipe(ends[1 - at]);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    front.cut();
  });
  return Object.assign(front, { url: `http://127.0.0.1:${server.address().port}` });
}

export class Team {
  /** Each is a command as `World.start` gives it, with its `url` and `home`. */
  replicas = [];
  #homes = 0;

  /**
   * `team.world` is a user's machine whose CLI talks to the team, and `team.client` an operator of the default company.
   * `env` goes to the replicas.
   */
  static async start({ replicas = 1, runners = 1, world = new World(), databaseUrl, env } = {}) {
    const team = Object.assign(new Team(), { world, env, databaseUrl: databaseUrl ?? (await emptyPostgres()) });
    team.front = await balancer(() => team.replicas.filter(isRunning).map(({ url }) => url));
    team.url = team.front.url;
    await Promise.all(Array.from({ length: replicas }, () => team.addReplica()));
    team.db = await openDatabase({ url: team.databaseUrl });
    onTestFinished(() => team.db.destroy());
    team.companyId = await ensureDefaultCompany(team.db);
    team.token = await team.newToken("operator");
    team.client = team.clientAt(team.url);
    Object.assign(world.env, { BULLDOG_URL: team.url, BULLDOG_TOKEN: team.token });
    team.runners = await Promise.all(Array.from({ length: runners }, () => team.addRunner()));
    return team;
  }

  clientAt(url, token = this.token) {
    return new BulldogClient({ url, token });
  }

  async newToken(scope, companyId = this.companyId) {
    return (await createToken(this.db, companyId, { name: crypto.randomUUID(), scope })).token;
  }

  async newCompany(name = "other") {
    return (await createCompany(this.db, name)).id;
  }

  #launch(args, { home = join(this.world.root, `host-${++this.#homes}`), env }) {
    const own = { BULLDOG_URL: undefined, BULLDOG_TOKEN: undefined, BULLDOG_HOME: home, ...env };
    const command = this.world.start([...args, "--json"], { cwd: "/", env: own });
    onTestFinished(async () => {
      command.child.kill("SIGKILL");
      await endTree(new StandingHome(home).mark());
    });
    return Object.assign(command, { home });
  }

  /** Does not wait for it to listen. */
  launchReplica(flags = []) {
    return this.#launch(["serve", "--database-url", this.databaseUrl, "--port", "0", ...flags], { env: this.env });
  }

  /** Every replica starts with an empty home. */
  async addReplica(flags) {
    const replica = this.launchReplica(flags);
    this.replicas.push(Object.assign(replica, await announcement(replica)));
    return replica;
  }

  /** Does not wait for it to join. Give an earlier runner's `home` to start that one again. */
  async launchRunner({ flags = [], url = this.url, token, home, env } = {}) {
    const BULLDOG_TOKEN = token ?? (await this.newToken("runner"));
    return this.#launch(["runner", "--connect", url, ...flags], { home, env: { BULLDOG_TOKEN, ...env } });
  }

  /** Resolves once it has joined, with its `runnerId`. */
  async addRunner(options) {
    const runner = await this.launchRunner(options);
    return Object.assign(runner, await announcement(runner));
  }
}
