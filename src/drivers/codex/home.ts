import { existsSync, lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { stringify } from "smol-toml";
import type { Place } from "../../host/launch.ts";
import type { ToolEndpoint } from "../../protocol/backend.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { HarnessLaunch } from "../harnesses.ts";

/** Writes a private Codex home for this run, and returns the place in which Codex will find it. */
export function prepareCodexHome({ agent, place, login }: HarnessLaunch, tools: ToolEndpoint): Place {
  const home = join(place.env.HOME ?? "", ".codex");
  const [config = "", auth = ""] = ["config.toml", "auth.json"].map((name) => join(home, name));
  // The agent can write here, so nothing that it left is followed.
  if (!lstatSync(home, { throwIfNoEntry: false })?.isDirectory()) rmSync(home, { force: true });
  mkdirSync(home, { recursive: true });
  for (const file of [config, auth]) rmSync(file, { recursive: true, force: true });

  const userLogin = join(login.CODEX_HOME ?? join(login.HOME ?? homedir(), ".codex"), "auth.json");
  const sharesLogin = !agent.baseUrl && existsSync(userLogin);
  const key = sharesLogin ? undefined : login.OPENAI_API_KEY;
  if (!sharesLogin && !key && !agent.baseUrl) {
    throw new BulldogError("provider_login", "Codex is not logged in. Run `codex login`, or set OPENAI_API_KEY.");
  }
  if (sharesLogin) symlinkSync(userLogin, auth);

  const provider = {
    name: "bulldog",
    base_url: agent.baseUrl ?? "https://api.openai.com/v1",
    wire_api: "responses",
    env_key: key && "OPENAI_API_KEY",
  };
  const settings = {
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    feedback: { enabled: false },
    features: { plugins: false, apps: false },
    ...(!sharesLogin && { model_provider: "bulldog", model_providers: { bulldog: provider } }),
    // Unlike dynamic tools, MCP tools are listed afresh when a thread resumes.
    mcp_servers: {
      [tools.name]: { url: tools.url, http_headers: { Authorization: `Bearer ${tools.token}` }, required: true },
    },
  };
  writeFileSync(config, stringify(settings), { mode: 0o600 });
  const { confinement } = place;
  return {
    ...place,
    env: { ...place.env, CODEX_HOME: home, ...(key && { OPENAI_API_KEY: key }) },
    confinement: confinement && {
      ...confinement,
      writable: [...confinement.writable, ...(sharesLogin ? [userLogin] : [])],
    },
  };
}
