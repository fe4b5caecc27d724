import type { IssueSpec, Variables } from "../protocol/issue.ts";
import { serverSecrets } from "../protocol/server-secrets.ts";
import { Redactor } from "./redact.ts";
import { PROXIES } from "./variables.ts";

/** Knows an issue's secrets: what `--secret` and its MCP servers name, the provider's key, and a proxy's password. */
export function redactorFor(
  spec: Pick<IssueSpec, "env" | "secrets"> & Partial<Pick<IssueSpec, "agent" | "fallback">>,
  variables: Variables,
): Redactor {
  const { env, agent = {}, fallback = [] } = spec;
  const secrets = [...spec.secrets, ...[agent, ...fallback].flatMap(serverSecrets)];
  // A mere word, such as `ollama`, is what local servers take in place of a key.
  const isProviderKey = (name: string, value: string): boolean =>
    (env.includes(name) ? /API_KEY$/ : /(KEY|TOKEN)$/).test(name) && !/^[A-Za-z]{0,15}$/.test(value);
  return new Redactor(
    Object.entries(variables).flatMap(([name, value]) => {
      if (PROXIES.includes(name)) return /^(?:\w+:\/\/)?([^/]*:.*)@/.exec(value)?.[1] ?? [];
      return secrets.includes(name) || isProviderKey(name, value) ? [value] : [];
    }),
  );
}
