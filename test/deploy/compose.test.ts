import { execFile } from "node:child_process";
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { emptyPostgres } from "../support/databases.ts";
import { freePort } from "../support/postgres.mjs";
import { KUBERNETES, POSTGRES } from "../support/suites.ts";
import { FIX, World } from "../support/world.ts";
import { tool } from "./cluster.ts";
import { signAsDocumented, startContainer } from "./containers.ts";

/** The services as Compose reads them, from a copy that has none of a developer's own settings beside it. */
async function services(world, variables) {
  const cwd = join(world.root, "deploy");
  cpSync(join(PACKAGE_ROOT, "deploy/compose.yaml"), join(cwd, "compose.yaml"));
  const env = { HOME: world.root, ...variables };
  return JSON.parse(await tool("docker-compose", ["config", "--format=json"], { cwd, env })).services;
}

describe.runIf(KUBERNETES)("the Compose file", () => {
  it("has no default password, and keeps the runner from the database and the server's key", async () => {
    const world = new World(null);
    await expect(services(world, {})).rejects.toThrow(/POSTGRES_PASSWORD/);
    const { database, runner, server } = await services(world, { POSTGRES_PASSWORD: "dummy" });
    expect([database, runner].map(({ networks }) => Object.keys(networks))).toEqual([["store"], ["default"]]);
    expect(runner.secrets.map(({ source }) => source)).toEqual(["tls.crt"]);
    expect(runner.environment.BULLDOG_ISOLATED).toBe("0");
    expect(server.ports).toMatchObject([{ host_ip: "127.0.0.1" }]);
  });

  it.runIf(POSTGRES)("has commands that carry a run to a verified branch", async () => {
    const world = new World();
    const [port, secrets] = [String(await freePort()), join(world.root, "tls")];
    const host = `localhost:${port}`;
    signAsDocumented(secrets);
    const start = ({ command, environment }, overrides) => {
      const data = join(world.root, command[0]);
      mkdirSync(data);
      const places = { "/data": data, "/run/secrets": secrets, "server:7433": host, "localhost:7433": host };
      return startContainer(world, command, { ...environment, ...overrides }, places);
    };
    const { server, runner } = await services(world, { POSTGRES_PASSWORD: "dummy" });
    const local = { BULLDOG_HOST: "127.0.0.1", BULLDOG_PORT: port, BULLDOG_DATABASE_URL: await emptyPostgres() };
    const { exec, env, place } = start(server, local);
    const check = server.healthcheck.test.slice(2).map(place);
    await expect.poll(() => new Promise((done) => execFile(process.execPath, check, { env }, done))).toBeNull();

    const token = async (scope) => (await exec(["token", "create", scope, "--scope", scope]).ended).stdout.trim();
    start(runner, { BULLDOG_TOKEN: await token("runner") });
    Object.assign(world.env, {
      BULLDOG_URL: env.BULLDOG_PUBLIC_URL,
      BULLDOG_TOKEN: await token("operator"),
      NODE_EXTRA_CA_CERTS: env.NODE_EXTRA_CA_CERTS,
    });
    expect(await world.run([FIX])).toMatchObject({ code: 0, basis: "verified" });
  });
});
