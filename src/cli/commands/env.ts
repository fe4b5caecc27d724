import { CREDENTIAL_VARIABLES, KINDS } from "../../environments/kinds.ts";
import { Home } from "../../host/home.ts";
import { pickVariables } from "../../host/variables.ts";
import type { HostFacts } from "../../protocol/environments.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { isLaunched, LOCAL, labelsFor, placeOf } from "../../protocol/place.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, inert, print, printTable, table } from "../output.ts";
import { isRemote } from "../remote.ts";

const describe = ({ os, arch, libc, node }: HostFacts): string =>
  `${os} ${arch}${libc ? `, ${libc}` : ""}, Node ${node}`;

export async function add(name: string, target: string, options: CommonOptions & { set?: string[] }): Promise<void> {
  const settings = (options.set ?? []).map((each) => {
    const pair = /^(\w+)=(.*)$/s.exec(each)?.slice(1);
    if (!pair) throw new BulldogError("bad_usage", `--set takes KEY=VALUE, and "${each}" is not that.`);
    return pair;
  });
  const [kind = "", address] = target.split("://");
  const config = Object.fromEntries([...(address === undefined ? [] : [["url", target]]), ...settings]);
  const added = await (await connect()).addEnvironment({ name, kind, config });
  print(options, added, `Saved ${name}. Try it with: bulldog env probe ${name}`);
}

export async function ls(options: CommonOptions): Promise<void> {
  const all = await (await connect()).listEnvironments();
  const rows = all.map(({ name, kind, config, isUp, facts }) => [
    name,
    config.url ?? kind,
    isUp ? "up" : "-",
    facts ? describe(facts) : "not probed",
  ]);
  const none = "There is no environment. Save one with: bulldog env add NAME ssh://HOST";
  printTable(options, all, ["NAME", "WHERE", "RUNNER", "HOST"], rows, none);
}

export async function rm(name: string, options: CommonOptions): Promise<void> {
  const removed = await (await connect()).removeEnvironment(name);
  print(options, removed, `Removed ${name}. ${KINDS[removed.kind]?.remains(removed.id) ?? ""}`.trim());
}

async function survey(on: string): Promise<{ name: string; facts: HostFacts }[]> {
  const client = await connect();
  if (on === LOCAL || isLaunched(on)) {
    const facts = on === LOCAL ? await (await import("../../runner/facts.ts")).describeHost(new Home()) : undefined;
    const variables = isRemote() ? {} : pickVariables(process.env, CREDENTIAL_VARIABLES);
    return [{ name: on, facts: (await client.probeEnvironment({ on, variables, facts })).facts as HostFacts }];
  }
  const runners = (await client.listRunners()).filter(({ labels }) =>
    labelsFor(on).every((each) => labels.includes(each)),
  );
  if (runners.length > 0) return runners.map(({ name, facts }) => ({ name, facts: facts as HostFacts }));
  throw new BulldogError("not_found", `No runner fits ${on}. Start one with: bulldog runner --connect URL`);
}

export async function probe(on: string | undefined, options: CommonOptions): Promise<void> {
  const hosts = await survey(on ?? placeOf(on, isRemote()));
  const reports = hosts.map(({ name, facts }) => {
    const harnesses = (facts.harnesses ?? []).map(({ name, version, hasLogin }) => [
      name,
      `${version ?? "found"}${hasLogin ? ", logged in" : ""}`,
    ]);
    return table([[name, describe(facts)], ["sandbox", String(facts.sandbox)], ...harnesses]);
  });
  print(options, hosts, inert(reports.join("\n\n")));
}
