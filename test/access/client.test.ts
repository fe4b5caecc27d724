import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { CHROMIUM } from "../support/chromium.mjs";
import { useBrowser } from "../support/console.ts";
import { emptyPostgres } from "../support/databases.ts";
import { startReceiver } from "../support/receiver.ts";
import { POSTGRES } from "../support/suites.ts";
import { isRunning, Team, until } from "../support/team.ts";
import { makeCertificate } from "../support/tls.ts";
import { CHECK, FIX, World } from "../support/world.ts";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

const refusal = (text, code = 2) => ({ code, stderr: expect.stringContaining(text) });

test("the CLI says what is wrong with a remote server's address, and starts no server of its own", async () => {
  const world = new World(null);
  const { url } = await startReceiver([404]);
  const remote = (args, env) => world.bulldog(args, { env: { BULLDOG_URL: url, BULLDOG_TOKEN: "token", ...env } });
  expect(
    await Promise.all([
      remote(["ls"]),
      remote(["ls"], { BULLDOG_URL: "http://bulldog.invalid" }),
      remote(["ls"], { BULLDOG_TOKEN: "" }),
      remote(["stop"]),
    ]),
  ).toMatchObject([refusal("HTTP 404", 1), refusal("Plain http"), refusal("Set BULLDOG_TOKEN"), refusal("Unset it")]);
  expect(existsSync(world.home)).toBe(false);
});

describe.runIf(POSTGRES)("a team server", () => {
  test("gets its first token from the database, and runs the manual's commands over TLS", async () => {
    const [world, database] = [new World(null), await emptyPostgres()];
    const { cert, key } = makeCertificate(world.root, ["IP:127.0.0.1"]);
    const probe = createServer();
    const port = await listen(probe);
    await once(probe.close(), "close");
    const url = `https://127.0.0.1:${port}`;
    const env = { BULLDOG_DATABASE_URL: database, BULLDOG_HOME: `${world.root}/replica` };
    const flags = ["serve", "--port", `${port}`, "--public-url", url];
    const [refused, first] = await Promise.all([
      world.bulldog([...flags, "--host", "0.0.0.0"], { env }),
      world.bulldog(["token", "create", "alice"], { env }),
    ]);
    expect(refused).toMatchObject(refusal("needs TLS"));
    const server = world.start([...flags, "--tls-cert", cert, "--tls-key", key, "--json"], { env });
    await until(() => server.stdout.includes(url));

    const token = first.stdout.trim();
    const client = { BULLDOG_URL: url, BULLDOG_TOKEN: token, NODE_EXTRA_CA_CERTS: cert };
    const remote = (args, more) => world.bulldog(args, { env: { ...client, ...more } });
    expect(await remote(["ls"], { NODE_EXTRA_CA_CERTS: undefined })).toMatchObject(refusal("NODE_EXTRA_CA_CERTS"));
    const printed = {};
    const [, example] = /export BULLDOG_URL.*\n([^`]+)/.exec(readFileSync("docs/access.md", "utf8"));
    for (const line of example.trim().split("\n")) {
      const { code, stdout, stderr } = await remote([...line.split(" ").slice(1), "--json"]);
      expect(code, `${line}: ${stderr}`).toBe(0);
      printed[line.split(" ").slice(2, 4).join(" ")] = JSON.parse(stdout);
    }
    expect(printed.list.map(({ name }) => name)).toEqual(["alice", "dashboard"]);
    expect(await remote(["ls"], { BULLDOG_TOKEN: printed["create dashboard"].token })).toMatchObject(
      refusal("revoked"),
    );
    const bob = { BULLDOG_TOKEN: printed["create bob"].token };
    expect(await remote(["company", "list"], bob)).toMatchObject(refusal("default company"));
    expect(server.stdout + server.stderr).not.toMatch(/bulldog_[\w-]{43}/);
    expect(existsSync(world.home)).toBe(false);
  });

  test("is sent no value of a variable, and drops a runner whose token another replica revokes", async () => {
    const team = await Team.start({ replicas: 2, runners: 0 });
    const { world, replicas } = team;
    const { token } = await team.client.createToken({ name: "fleet", scope: "runner" });
    const runner = await team.addRunner({ token, url: replicas[0].url, env: { DEPLOY_KEY: "the runner's value" } });
    let sent = "";
    const tap = createServer((socket) => {
      const onward = connect(new URL(team.url).port, "127.0.0.1").on("error", () => {});
      socket
        .on("error", () => {})
        .pipe(onward)
        .pipe(socket);
      socket.on("data", (bytes) => {
        sent += bytes;
      });
    });
    const mine = { DEPLOY_KEY: "a value of mine", PATH: `${world.env.PATH}:/a/folder/of/mine` };
    const env = { ...mine, BULLDOG_URL: `http://127.0.0.1:${await listen(tap)}` };
    expect(await world.run([FIX], [...CHECK, "--secret", "DEPLOY_KEY"], { env })).toMatchObject({ basis: "verified" });
    await world.json(["open"], { env });
    expect(sent).toContain("DEPLOY_KEY");
    expect(sent).not.toContain("mine");

    await team.clientAt(replicas[1].url).revokeToken("fleet");
    await until(() => !isRunning(runner));
    expect((await team.client.listRunners()).filter(({ state }) => state === "ready")).toEqual([]);
  });

  describe.runIf(CHROMIUM)("in a browser", () => {
    const openTab = useBrowser();
    test("signs in on any replica, and sends errands to the terminal", async () => {
      const { world, client } = await Team.start({ replicas: 2, runners: 0 });
      const { page, see, faults } = await openTab(world);
      await see("This server cannot reach your repository");
      await page.getByRole("button", { name: "New issue" }).click();
      await page.getByRole("dialog").getByText("bulldog run").waitFor();
      await client.revokeToken((await client.listTokens())[0].id);
      await see("Open the console from your terminal");
      expect(faults).toEqual([]);
    });
  });
});
