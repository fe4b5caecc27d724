import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export function scratch(...folders) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "bulldog-")));
  for (const folder of folders) mkdirSync(join(root, folder), { recursive: true });
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  return root;
}

/** Serves on loopback until the test ends, and returns the URL. */
export async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Each harness's login file under HOME, and a dummy login of its shape whose tokens carry the number `n`. */
const providers = (n) => ({ corp: { type: "oauth", access: `access-${n}`, refresh: `refresh-${n}`, expires: n } });
const camel = (n) => ({ accessToken: `access-${n}`, refreshToken: `refresh-${n}` });
const snake = (n) => ({ access_token: `access-${n}`, refresh_token: `refresh-${n}` });
export const LOGINS = {
  codex: [".codex/auth.json", (n) => ({ OPENAI_API_KEY: null, tokens: snake(n) })],
  claude: [".claude/.credentials.json", (n) => ({ claudeAiOauth: { ...camel(n), expiresAt: n } })],
  gemini: [".gemini/oauth_creds.json", (n) => ({ ...snake(n), expiry_date: n })],
  opencode: [".local/share/opencode/auth.json", providers],
  pi: [".pi/agent/auth.json", providers],
  cursor: [".config/cursor/auth.json", camel],
  grok: [".grok/auth.json", (n) => ({ "issuer::client": { key: `access-${n}`, refresh_token: `refresh-${n}` } })],
};
