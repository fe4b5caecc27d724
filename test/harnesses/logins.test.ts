// Real harnesses in the sandbox, with a dummy login whose refresh token works once.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { quote } from "shell-quote";
import { describe, expect, it, onTestFinished } from "vitest";
import { enterHome } from "../../src/drivers/home/open.ts";
import { Home } from "../../src/host/home.ts";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { LOGINS, scratch, serve } from "../homes/support.ts";
import { FULL, HARNESSES, SANDBOX } from "../support/suites.ts";
import { World, writeFiles } from "../support/world.ts";
import { targetOf } from "./targets.ts";

const part = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const jwt = (claims) => `${part({ alg: "none" })}.${part(claims)}.signature`;
const inAnHour = () => Math.floor(Date.now() / 1000) + 3600;

/** Gives new tokens for the latest refresh token, and refuses every other. */
async function startIssuer() {
  const issuer = { latest: 1, refused: 0, access: "" };
  issuer.url = await serve(async (request, response) => {
    const body = await text(request);
    const send = (status, value) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (request.url !== "/token") return send(404, {});
    if (!body.includes(`refresh-${issuer.latest}`)) {
      issuer.refused += 1;
      return send(401, { error: { code: "refresh_token_reused" } });
    }
    issuer.access = jwt({ exp: inAnHour(), n: ++issuer.latest });
    send(200, { access_token: issuer.access, refresh_token: `refresh-${issuer.latest}` });
  });
  return issuer;
}

/** For each harness: its expired login, and the flags that point it at the issuer and the model. */
const SETUPS = {
  codex(world, issuer, model) {
    world.env.CODEX_REFRESH_TOKEN_URL_OVERRIDE = `${issuer.url}/token`;
    const account = { "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: "me" } };
    const tokens = { id_token: jwt(account), access_token: jwt({ exp: 1 }), refresh_token: "refresh-1" };
    const provider = `{name="m",base_url="${model.url}",wire_api="responses",requires_openai_auth=true}`;
    const settings = [`chatgpt_base_url="${issuer.url}"`, 'model_provider="m"', `model_providers.m=${provider}`];
    return {
      login: { auth_mode: "chatgpt", tokens: { ...tokens, account_id: "me" }, last_refresh: "2020-01-01T00:00:00Z" },
      args: settings.flatMap((setting) => ["-c", setting]),
      flags: ["--env", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"],
    };
  },
  pi(world, issuer, model) {
    const extension = `export default (pi) => pi.registerProvider("corp", {
      baseUrl: "${model.url}", api: "openai-completions",
      models: [{ id: "scripted-1", name: "s", input: ["text"], cost: { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 }, contextWindow: 99999, maxTokens: 999 }],
      oauth: { name: "Corp", login() {}, getApiKey: ({ access }) => access, async refreshToken({ refresh }) {
        const tokens = await (await fetch("${issuer.url}/token", { method: "POST", body: refresh })).json();
        return { access: tokens.access_token, refresh: tokens.refresh_token, expires: Date.now() + 3600000 };
      } } });`;
    writeFiles(world.root, { "extensions/corp.mjs": extension });
    return { login: LOGINS.pi[1](1), args: ["-e", join(world.root, "extensions/corp.mjs")], flags: [] };
  },
};

describe.runIf(HARNESSES)("a subscription login", () => {
  it.each(FULL ? ["pi", "codex"] : ["pi"])("is refreshed once for two %s runs, and stays the user's", async (name) => {
    const [issuer, model] = await Promise.all([startIssuer(), startScriptedModel()]);
    onTestFinished(model.close);
    const finish = { call: { name: "paperclip_finish", input: { summary: "Nothing to do." } } };
    model.script(Array(9).fill(({ body }) => (JSON.stringify(body).includes("is recorded") ? { text: "." } : finish)));
    const { command, env } = targetOf(name);
    const world = new World(undefined, env);
    const { login, args, flags } = SETUPS[name](world, issuer, model);
    const [file] = LOGINS[name];
    writeFiles(world.env.HOME, { [file]: JSON.stringify(login) });
    const agent = ["--agent", name, "--command", quote([...command, ...args]), "--model", "scripted-1", ...flags];
    const run = () => world.json(["run", "Look", ...agent, "--trust", ...(SANDBOX ? [] : ["--sandbox", "off"])]);

    // Pi takes a lock around a refresh. Codex has none, even between two terminals.
    const issues = name === "pi" ? await Promise.all([run(), run()]) : [await run(), await run()];
    expect(issues).toMatchObject([{ code: 0 }, { code: 0 }]);
    expect(issuer).toMatchObject({ latest: 2, refused: 0 });
    expect(new Set(model.requests.map(({ headers }) => headers.authorization))).toEqual(
      new Set([`Bearer ${issuer.access}`]),
    );
    expect(readFileSync(join(world.env.HOME, file), "utf8")).toContain("refresh-2");

    model.script([{ refuse: "login" }]);
    issuer.latest = 99;
    const expired = await run();
    expect(expired.code).toBe(3);
  });

  const later = Date.now() + 86_400_000;
  it.runIf(FULL).each([
    [
      "claude",
      ["--cli", "auth", "status"],
      /"loggedIn": true/,
      { claudeAiOauth: { ...LOGINS.claude[1](later).claudeAiOauth, scopes: ["user:inference"] } },
    ],
    ["opencode", ["auth", "list"], /corp.*oauth/, LOGINS.opencode[1](later)],
  ])("is found by %s from a private home", async (harness, args, says, login) => {
    const root = scratch();
    const HOME = join(root, "issue/home");
    mkdirSync(HOME, { recursive: true });
    writeFiles(join(root, "user"), { [LOGINS[harness][0]]: JSON.stringify(login) });
    const { command, env } = targetOf(harness);
    const launch = {
      agent: { harness, command: [] },
      place: { env: { ...env, HOME } },
      login: { HOME: join(root, "user") },
    };
    const { inHome, leave } = await enterHome(launch, new Home(join(root, "state")));
    onTestFinished(leave);
    const options = { env: { ...inHome.place.env, OPENCODE_DISABLE_MODELS_FETCH: "1" }, cwd: root, encoding: "utf8" };
    expect(execFileSync(command[0], args, options)).toMatch(says);
  });
});
