import { once } from "node:events";
import { createServer } from "node:http";
import { hostname } from "node:os";
import * as z from "zod";
import { requireSecureUrl } from "../../host/address.ts";
import { log } from "../../host/log.ts";
import { withProbes } from "../../host/probes.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { label } from "../../protocol/place.ts";
import { describeHost } from "../../runner/facts.ts";
import { StandingHome, StandingRunner } from "../../runner/standing.ts";
import { parseFlags } from "../flags.ts";
import { type CommonOptions, print } from "../output.ts";
import { readToken } from "../remote.ts";

const whole = (most: number): z.ZodType<number> => z.coerce.number().int().min(1).max(most);

const flags = z.object({
  connect: z.string(),
  name: z.string().min(1).max(160).default(hostname),
  label: z.array(label).max(100).default([]),
  capacity: whole(10_000),
  healthPort: whole(65_535).optional(),
  healthHost: z.string(),
});

/** Takes the token, and clears the variables that are Bulldog's own business, so that no child inherits them. */
function takeToken(): string {
  const token = readToken("from `bulldog token create NAME --scope runner`");
  for (const name of ["BULLDOG_TOKEN", "BULLDOG_DATABASE_URL"]) delete process.env[name];
  return token;
}

export async function runner(options: CommonOptions): Promise<void> {
  const { connect, name, label: labels, capacity, healthPort, healthHost } = parseFlags(flags, options);
  const url = requireSecureUrl(connect, "--connect");
  const home = new StandingHome().create();
  const standing = new StandingRunner(home, {
    ...{ url, token: takeToken(), profile: { name, labels, capacity, facts: await describeHost(home) } },
    onJoined: (runnerId) => print(options, { runnerId, url }, `Runner ${name} has joined ${url}`),
  });
  if (healthPort) {
    const probes = createServer(withProbes(() => standing.unready)).unref();
    await once(probes.listen(healthPort, healthHost), "listening").catch((cause: Error) => {
      throw new BulldogError("bad_usage", `--health-port: ${cause.message}. Choose another.`, { cause });
    });
  }
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => standing.leave());
  process.on("unhandledRejection", (error) => log("A task failed", error));
  await standing.serve();
  process.exit(0);
}
