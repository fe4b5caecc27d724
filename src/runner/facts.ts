import { surveyAll } from "../drivers/home/survey.ts";
import type { Home } from "../host/home.ts";
import { packageAround, VERSION } from "../host/install.ts";
import { chooseSandbox } from "../host/sandbox.ts";
import type { HostFacts } from "../protocol/environments.ts";
import { toFailure } from "../protocol/errors.ts";

function libc(): string | null {
  if (process.platform !== "linux") return null;
  const report = Object.assign(process.report, { excludeNetwork: true }).getReport();
  const glibc = (report as { header: { glibcVersionRuntime?: string } }).header.glibcVersionRuntime;
  return glibc ? `glibc ${glibc}` : "musl";
}

export async function describeHost(home: Home): Promise<HostFacts> {
  const [sandbox, found] = await Promise.all([
    chooseSandbox().catch((error) => toFailure(error).message),
    surveyAll(home),
  ]);
  const harnesses = found.flatMap(({ name, path, login }) =>
    path ? [{ name, version: packageAround(path)?.version ?? null, hasLogin: login !== null }] : [],
  );
  const { platform: os, arch, versions } = process;
  return { os, arch, libc: libc(), node: versions.node, bulldog: VERSION, sandbox, harnesses };
}
