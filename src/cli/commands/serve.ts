import { setTimeout as sleep } from "node:timers/promises";
import { Home } from "../../host/home.ts";
import { log } from "../../host/log.ts";
import { toFailure } from "../../protocol/errors.ts";
import { type ExposureFlags, resolveExposure } from "../../server/listen.ts";
import { startReplica } from "../../server/team.ts";
import { type CommonOptions, print } from "../output.ts";

const STOP_DEADLINE_MS = 10_000;

export async function serve(options: CommonOptions & ExposureFlags & { databaseUrl?: string }): Promise<void> {
  const { databaseUrl = "" } = options;
  const exposure = resolveExposure(options);
  delete process.env.BULLDOG_DATABASE_URL;
  const signalled = new Promise<number>((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => resolve(0));
  });
  process.on("unhandledRejection", (error) => log("A task failed", error));
  const replica = await startReplica(new Home().create(), databaseUrl, exposure);
  print(options, { url: replica.url }, `Serving at ${replica.url}`);
  const outdated = replica.outdated.catch((error) => {
    log(toFailure(error).message);
    return 1;
  });
  const code = await Promise.race([signalled, outdated]);
  await Promise.race([replica.stop(), sleep(STOP_DEADLINE_MS)]);
  process.exit(code);
}
