// Gives a run what its agent was assigned: a home, instructions, skills and MCP servers.

import { join } from "node:path";
import { closingWith } from "../../drivers/closing.ts";
import { type Driver, type HarnessLaunch, requireSupport } from "../../drivers/harnesses.ts";
import { withHome } from "../../drivers/home/open.ts";
import { readIfPresent, writePrivate } from "../../host/home.ts";
import type { Redactor } from "../../host/redact.ts";
import { openTrace } from "../../host/trace.ts";
import type { McpServer } from "../../protocol/assigned.ts";
import type { NativeSession, NativeSessionBackend, OpenSessionInput } from "../../protocol/backend.ts";
import { canonicalJson } from "../../protocol/canonical.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Site } from "../../workspace/place.ts";
import { relayTools } from "../tool-bridge.ts";
import { stageSkills } from "./skills.ts";
import type { Surroundings } from "./stdio.ts";

async function openWithServers(
  backend: NativeSessionBackend,
  input: OpenSessionInput,
  assigned: McpServer[],
  surroundings: Surroundings,
): Promise<NativeSession> {
  if (assigned.length === 0) return backend.openSession(input);
  const [{ AssignedServer }, { fitCatalog }] = await Promise.all([import("./servers.ts"), import("./catalog.ts")]);
  const servers = assigned.map((server) => new AssignedServer(server, surroundings));
  const open = async (): Promise<NativeSession> => {
    const tools = await Promise.all(servers.map((server) => server.open(input.signal)));
    relayTools(input.tools, (ownNames) => fitCatalog(tools.flat(), ownNames));
    return backend.openSession(input);
  };
  return closingWith(open, () => Promise.all(servers.map((server) => server.close())));
}

/** A conversation goes on only under the harness, home, model and workspace that it began with. */
async function openFenced(
  file: string,
  { agent, place }: HarnessLaunch,
  resumeId: string | null,
  open: () => Promise<NativeSession>,
): Promise<NativeSession> {
  const { harness, home = null, model = null, baseUrl = null } = agent;
  const fence = canonicalJson({ harness, home, model, baseUrl, workspace: place.cwd });
  if (resumeId && (readIfPresent(file) ?? fence) !== fence)
    throw new BulldogError("resume_failed", "Its harness, home, model or workspace has changed.");
  const session = await open();
  try {
    if (!resumeId) writePrivate(file, fence);
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

/** Returns the run's backend, and the words that go before its brief. */
export async function equip(
  driver: Driver,
  given: HarnessLaunch,
  site: Site,
  redactor: Redactor,
): Promise<{ backend: NativeSessionBackend; preface: string[] }> {
  const { sandbox, reasoning } = site.spec;
  // An issue that came through the API or was delegated has not been through the CLI's refusal.
  requireSupport(given.agent.harness, { ...given, reasoning, isSandboxed: sandbox === "auto" });
  const { instructions, skills = [], mcpServers = [] } = given.agent;
  const work = site.home.work(site.issueId);
  const folder = join(work, "skills");
  const preface = [instructions ?? [], skills.length > 0 ? await stageSkills(skills, folder) : []].flat();
  const { confinement } = given.place;
  const readable = [...(confinement?.readable ?? []), folder];
  const trace = site.spec.trace ? openTrace(site.home.trace(site.issueId), redactor) : undefined;
  const launch = {
    ...given,
    place: { ...given.place, redactor, trace, confinement: confinement && { ...confinement, readable } },
  };
  const backend = withHome(driver, site.home)(launch);
  // A local server runs outside the sandbox, so nothing could keep it read-only.
  const servers = mcpServers.filter((server) => "url" in server || (launch.workMode ?? "standard") === "standard");
  const openSession = (input: OpenSessionInput): Promise<NativeSession> =>
    openFenced(join(work, "fence.json"), launch, input.resumeId, () =>
      openWithServers(backend, input, servers, { ...site, redactor }),
    );
  return { backend: { kind: backend.kind, openSession }, preface };
}
