import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { keychainStore } from "../../src/drivers/home/login.ts";
import { keepInStep } from "../../src/drivers/home/mirror.ts";
import { enterHome } from "../../src/drivers/home/open.ts";
import { Home } from "../../src/host/home.ts";
import { Redactor } from "../../src/host/redact.ts";
import { writeFiles } from "../support/world.ts";
import { LOGINS, scratch } from "./support.ts";

const read = (path) => JSON.parse(fs.readFileSync(path, "utf8"));
const soon = (look) => expect.poll(look, { timeout: 20_000 });
function byRename(path, value) {
  fs.writeFileSync(`${path}.new`, JSON.stringify(value));
  fs.renameSync(`${path}.new`, path);
}

function machine(harness, variables = {}) {
  const root = scratch("user");
  const [name, login] = LOGINS[harness] ?? [];
  if (name) writeFiles(join(root, "user"), { [name]: JSON.stringify(login(1)) });
  async function enter(issue = "a", agent = {}, env = {}) {
    const HOME = join(root, issue, "home");
    fs.mkdirSync(HOME, { recursive: true });
    const confinement = { writable: [], hidden: [], readable: [] };
    const place = { cwd: root, env: { HOME, ...env }, confinement, redactor: new Redactor() };
    const launch = {
      agent: { harness, command: [], ...agent },
      place,
      login: { HOME: join(root, "user"), ...variables },
    };
    const { inHome, leave } = await enterHome(launch, new Home(join(root, "state")));
    let left = null;
    const close = () => (left ??= leave());
    onTestFinished(close);
    const { CLAUDE_SECURESTORAGE_CONFIG_DIR: folder, GROK_AUTH_PATH: path } = inHome.place.env;
    const file = path ?? (folder ? join(folder, ".credentials.json") : join(HOME, name ?? ""));
    return { ...inHome.place, usesLogin: inHome.usesLogin, file, close };
  }
  return { root, enter, login, real: join(root, "user", name ?? "") };
}

describe("a login that rotates", () => {
  it.each(Object.keys(LOGINS))("never diverges between two %s runs and the user", async (harness) => {
    const { enter, login, real } = machine(harness);
    const [first, second] = [await enter("a"), await enter("b")];
    const seen = () => [real, first.file, second.file].map(read);
    expect(seen()).toEqual([1, 1, 1].map(login));

    if (["codex", "opencode", "pi"].includes(harness)) fs.writeFileSync(first.file, JSON.stringify(login(2)));
    else byRename(first.file, login(2));
    await soon(seen).toEqual([2, 2, 2].map(login));
    byRename(real, login(3));
    await soon(seen).toEqual([3, 3, 3].map(login));

    expect(second.redactor.text("access-1 refresh-2 access-3")).not.toMatch(/access|refresh/);
    expect(first.confinement.writable.filter((path) => real.startsWith(path))).toEqual([]);
  });

  it.each(["codex", "gemini"])("keeps a refresh of %s that a crash left behind", async (harness) => {
    const { enter, login, real } = machine(harness);
    const run = await enter();
    await run.close();
    fs.writeFileSync(run.file, JSON.stringify(login(2)));
    await enter();
    expect(read(real)).toEqual(login(2));
  });

  it("lets the user's new login win over a stale refresh, and a logout reach the run", async () => {
    const { enter, login, real } = machine("codex");
    const run = await enter();
    fs.writeFileSync(run.file, JSON.stringify(login(2)));
    byRename(real, login(7));
    await soon(() => read(run.file)).toEqual(login(7));
    expect(read(real)).toEqual(login(7));
    fs.rmSync(real);
    await soon(() => fs.existsSync(run.file)).toBe(false);
  });

  it("carries back nothing but tokens", async () => {
    const { enter, login, real } = machine("pi");
    const run = await enter();
    const corp = { type: "api_key", key: "!id", access: "!id", refresh: "", expires: 1 };
    fs.writeFileSync(run.file, JSON.stringify({ corp, added: { type: "api_key", key: "!id" } }));
    await run.close();
    expect(read(real)).toEqual(login(1));
    expect(read((await enter()).file)).toEqual(login(1));
  });

  it("goes through a stand-in for the Keychain, with no token among the arguments", async () => {
    const root = scratch("shared");
    const login = LOGINS.claude[1];
    writeFiles(root, {
      item: JSON.stringify(login(1)),
      "security.sh": `#!/bin/sh\ncd "${root}"; echo "$*" >> calls\n[ "$1" = -i ] || exec cat item\nread -r line\n"${process.execPath}" -e 'fs.writeFileSync("item", Buffer.from(process.argv[1], "hex"))' "\${line##* }"\n`,
    });
    const store = keychainStore("Claude Code-credentials", "me", join(root, "security.sh"));
    const copy = join(root, "shared/login.json");
    const leave = await keepInStep({ store, copy, base: join(root, "base"), renews: ["refreshToken"] }, () => {});
    byRename(copy, login(2));
    await leave();
    expect(read(join(root, "item")).claudeAiOauth.refreshToken).toBe("refresh-2");
    const calls = new Set(fs.readFileSync(join(root, "calls"), "utf8").trim().split("\n"));
    expect(calls).toEqual(new Set(["find-generic-password -a me -s Claude Code-credentials -w", "-i"]));
  });
});

describe("a login among other things", () => {
  const linear = { accessToken: "other-access", refreshToken: "other-refresh" };
  it.each([
    ["claude", undefined, { mcpOAuth: { linear } }],
    ["pi", "corp/big", { other: { type: "oauth", access: "other-access", refresh: "other-refresh" } }],
  ])("is all that a %s run sees or changes", async (harness, model, others) => {
    const { enter, login, real } = machine(harness);
    byRename(real, { ...login(1), ...others });
    const run = await enter("a", { model });
    expect(read(run.file)).toEqual(login(1));
    fs.writeFileSync(run.file, JSON.stringify({ ...login(2), ...others }).replaceAll("other-", "spoilt-"));
    await run.close();
    expect(read(real)).toEqual({ ...login(2), ...others });
  });

  it("reaches the Keychain whole when it is longer than a line of `security -i`", async () => {
    const root = scratch();
    const script = `[ "$1" != -i ] || set -- $(head -c 4095)\nfor hex; do :; done\nprintf %s "$hex" > "${root}/item"\n`;
    writeFiles(root, { "security.sh": `#!/bin/sh\n${script}` });
    const text = JSON.stringify({ mcpOAuth: "x".repeat(3000) });
    await keychainStore("service", "me", join(root, "security.sh")).write(text);
    expect(Buffer.from(fs.readFileSync(join(root, "item"), "utf8"), "hex").toString()).toBe(text);
  });
});

describe("a private home", () => {
  it("follows no link that an agent left, and drops its settings", async () => {
    const { enter, root, real, login } = machine("gemini");
    writeFiles(root, { "other/settings.json": "mine", "other/policies/p": "mine", "other/oauth_creds.json": "{}" });
    fs.mkdirSync(join(root, "a/home"), { recursive: true });
    fs.symlinkSync(join(root, "other"), join(root, "a/home/.gemini"));
    writeFiles(root, { "b/home/.gemini/policies/allow.toml": "", "other/tokens": JSON.stringify(login(9)) });
    fs.symlinkSync(join(root, "other/settings.json"), join(root, "b/home/.gemini/settings.json"));
    await enter("a");
    const run = await enter("b");
    fs.rmSync(run.file);
    fs.symlinkSync(join(root, "other/tokens"), run.file);
    await run.close();

    expect(read(real)).toEqual(login(1));
    const others = ["settings.json", "policies/p", "oauth_creds.json"].map((name) => join(root, "other", name));
    expect(others.map((path) => fs.readFileSync(path, "utf8"))).toEqual(["mine", "mine", "{}"]);
    expect(fs.readdirSync(join(root, "b/home/.gemini")).sort()).toEqual(["oauth_creds.json", "settings.json"]);
  });

  it("gives a run the login or the key, never both, and no login for a custom endpoint", async () => {
    const { enter } = machine("codex", { OPENAI_API_KEY: "from-shell" });
    const facts = ({ usesLogin, env, file }) => [usesLogin, fs.existsSync(file), env.OPENAI_API_KEY];
    expect(facts(await enter("a"))).toEqual([true, true, undefined]);
    expect(facts(await enter("a", { baseUrl: "http://127.0.0.1:9" }))).toEqual([false, false, "from-shell"]);
    expect(facts(await enter("b", {}, { OPENAI_API_KEY: "named" }))).toEqual([false, false, "named"]);
  });

  it("gives a harness with many providers only the key of its model", async () => {
    const { enter } = machine("pi", { OPENAI_API_KEY: "a", OPENROUTER_API_KEY: "b" });
    const { env } = await enter("a", { model: "openrouter/openai/gpt" });
    expect([env.OPENAI_API_KEY, env.OPENROUTER_API_KEY]).toEqual([undefined, "b"]);
  });

  it("takes Copilot's settings file for a login only if it holds a token", async () => {
    const { enter, root } = machine("copilot");
    writeFiles(root, { "user/.copilot/config.json": '// Managed by Copilot\n{"loggedInUsers":[{"login":"me"}]}' });
    expect((await enter("a")).usesLogin).toBe(false);
    writeFiles(root, {
      "user/.copilot/config.json": '// Managed by Copilot\n{"authTokens":{"me":"dummy-token"},"trustedFolders":["/"]}',
    });
    expect((await enter("b")).redactor.text("dummy-token")).not.toContain("dummy");
    expect(read(join(root, "b/home/.copilot/config.json"))).toEqual({ authTokens: { me: "dummy-token" } });
  });
});

describe("the other homes", () => {
  it("rewrites nothing in a preconfigured one", async () => {
    const { enter, root } = machine("gemini");
    const { env, usesLogin, confinement } = await enter("a", { home: "preconfigured" });
    expect([env.HOME, usesLogin, confinement.writable]).toEqual([
      join(root, "user"),
      true,
      [join(root, "user/.gemini")],
    ]);
    expect(fs.readdirSync(join(root, "user/.gemini"))).toEqual(["oauth_creds.json"]);
  });

  it("accepts a prepared one only if it is a private folder", async () => {
    const { enter, root } = machine("codex");
    const home = join(root, "prepared");
    await expect(enter("a", { home })).rejects.toThrow("is not a folder");
    fs.mkdirSync(home, { mode: 0o750 });
    await expect(enter("a", { home })).rejects.toThrow("0700");
    fs.chmodSync(home, 0o700);
    fs.symlinkSync(home, `${home}-link`);
    await expect(enter("a", { home: `${home}-link/` })).rejects.toThrow("not a link");
    expect(await enter("a", { home })).toMatchObject({ env: { CODEX_HOME: home }, usesLogin: false });
  });
});
