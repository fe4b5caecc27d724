// Real harnesses in the sandbox, with a dummy login whose refresh token works once.
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { quote } from "shell-quote";
import { describe, expect, it, onTestFinished } from "vitest";
import { startScriptedModel } from "../../src/testing/scripted-model.ts";
import { LOGINS, serve } from "../homes/support.ts";
import { FULL, HARNESSES, SANDBOX } from "../support/suites.ts";
import { relay, standInFor } from "../support/tls.ts";
import { World, writeFiles } from "../support/world.ts";
import { targetOf } from "./targets.ts";

const part = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const jwt = (claims) => `${part({ alg: "none" })}.${part(claims)}.signature`;
const inAnHour = () => Math.floor(Date.now() / 1000) + 3600;
const SCOPES = ["user:inference", "user:profile"];

/** Gives new tokens for the latest refresh token, and refuses every other. */
async function startIssuer() {
  const issuer = { latest: 1, refused: 0, access: "" };
  issuer.answer = async (request, response) => {
    const body = await text(request);
    const send = (status, value) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (!request.url.endsWith("/token")) return send(404, {});
    if (!body.includes(`refresh-${issuer.latest}`)) {
      issuer.refused += 1;
      return send(401, { error: { code: "refresh_token_reused" } });
    }
    const scope = SCOPES.join(" ");
    issuer.access = jwt({ exp: inAnHour(), n: ++issuer.latest });
    send(200, { access_token: issuer.access, refresh_token: `refresh-${issuer.latest}`, expires_in: 3600, scope });
  };
  issuer.url = await serve(issuer.answer);
  return issuer;
}

/** For a harness whose provider's addresses are fixed: a proxy on loopback answers for them. */
async function replaceProvider(world, issuer, model, hosts) {
  const folder = join(world.root, "certificates");
  mkdirSync(folder);
  const variables = await standInFor(hosts, folder, (request, response) => {
    const [endpoint] = /\/(messages|responses)(?=\?|$)/.exec(request.url) ?? [];
    return endpoint ? relay(request, response, model.url + endpoint) : issuer.answer(request, response);
  });
  Object.assign(world.env, variables);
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
  async claude(world, issuer, model) {
    await replaceProvider(world, issuer, model, ["platform.claude.com", "api.anthropic.com"]);
    return { login: { claudeAiOauth: { ...LOGINS.claude[1](1).claudeAiOauth, scopes: SCOPES } } };
  },
  async opencode(world, issuer, model) {
    await replaceProvider(world, issuer, model, ["auth.openai.com", "chatgpt.com"]);
    return { login: { openai: LOGINS.opencode[1](1).corp }, flags: ["--model", "openai/gpt-5.4"] };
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
    return { login: LOGINS.pi[1](1), args: ["-e", join(world.root, "extensions/corp.mjs")] };
  },
};

describe.runIf(HARNESSES)("a subscription login", () => {
  it.each(FULL ? Object.keys(SETUPS) : ["pi"])(
    "is refreshed once for two %s runs, and stays the user's",
    async (name) => {
      const [issuer, model] = await Promise.all([startIssuer(), startScriptedModel()]);
      onTestFinished(model.close);
      const finish = { call: { name: "paperclip_finish", input: { summary: "Nothing to do." } } };
      model.script(
        Array(9).fill(({ body }) => (JSON.stringify(body).includes("is recorded") ? { text: "." } : finish)),
      );
      const { command, env } = targetOf(name);
      const world = new World(undefined, env);
      const { login, args = [], flags = [] } = await SETUPS[name](world, issuer, model);
      const [file] = LOGINS[name];
      writeFiles(world.env.HOME, { [file]: JSON.stringify(login) });
      const agent = ["--agent", name, "--command", quote([...command, ...args]), "--model", "scripted-1", ...flags];
      const run = () => world.json(["run", "Look", ...agent, "--trust", ...(SANDBOX ? [] : ["--sandbox", "off"])]);

      // Pi and Claude take a lock around a refresh. The others have none, even between two terminals.
      const issues = ["pi", "claude"].includes(name) ? await Promise.all([run(), run()]) : [await run(), await run()];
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
      expect((await world.bulldog(["show", expired.key])).stdout).toMatch(/log in/i);
    },
  );
});
