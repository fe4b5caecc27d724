// The variables that an assigned MCP server's settings refer to. Every command loads this, so it needs no schema.
import type { Assigned } from "./assigned.ts";

/** In a header or a variable's value, `${NAME}` stands for a secret from the invoking shell. */
export const REFERENCE = /\$\{([A-Za-z_]\w*)\}/g;

/** The variables that only the assigned servers get. Neither the agent nor a check sees them. */
export function serverSecrets({ mcpServers = [] }: Assigned): string[] {
  const values = mcpServers.flatMap((server) => Object.values("url" in server ? server.headers : server.env));
  return values.flatMap((value) => [...value.matchAll(REFERENCE)].map(([, name = ""]) => name));
}

export function fillSecrets(values: Record<string, string>, secrets: Record<string, string>): Record<string, string> {
  const fill = (value: string): string => value.replace(REFERENCE, (_, name) => secrets[name] ?? "");
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(value)]));
}
