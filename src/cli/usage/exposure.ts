import { type Command, Option } from "commander";

/** Adds the flags that `resolveExposure` reads. */
export function addExposure(command: Command): Command {
  const option = (flags: string, does: string, name: string): Option => new Option(flags, does).env(`BULLDOG_${name}`);
  // Commander would take any value of a switch's variable for a yes, "0" too.
  const isDeclared = /^(1|true)$/i.test(process.env.BULLDOG_BEHIND_PROXY ?? "");
  return command
    .addOption(option("--host <address>", "the address to listen on", "HOST").default("127.0.0.1"))
    .addOption(option("--port <number>", "the port to listen on", "PORT").default("7433"))
    .addOption(option("--public-url <url>", "the https URL that clients use", "PUBLIC_URL"))
    .addOption(option("--tls-cert <file>", "the server's certificate chain, in PEM", "TLS_CERT"))
    .addOption(option("--tls-key <file>", "its private key, in PEM", "TLS_KEY"))
    .option("--behind-proxy", "a proxy in front ends TLS (env: BULLDOG_BEHIND_PROXY=1)", isDeclared);
}
