// The token lives in storage that only this origin can read. A cookie would go to every port on localhost.
import { BulldogClient } from "../client/index.ts";

const KEY = "bulldog.token";

const clientFor = (token: string): BulldogClient => new BulldogClient({ url: location.origin, token });

/** Trades the link's one-time code for a token, or finds the token from last time. */
export async function signIn(): Promise<BulldogClient | undefined> {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", location.pathname);
    const granted = await clientFor(code)
      .exchangeCode()
      .catch(() => undefined);
    if (granted) localStorage.setItem(KEY, granted.token);
  }
  const token = localStorage.getItem(KEY);
  return token ? clientFor(token) : undefined;
}

export async function signOut(client: BulldogClient): Promise<void> {
  // The browser forgets the token even if no server is there to revoke it.
  localStorage.removeItem(KEY);
  await client.endBrowserSession();
  location.assign("/");
}
