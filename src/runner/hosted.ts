// This runner's sessions at hosted providers. Each is written down, with the way to reach it, before it gets any
// work, so that it can be halted after a crash and released once its issue has ended.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { type Driver, findHarness } from "../drivers/harnesses.ts";
import type { Access, Service } from "../drivers/hosted/service.ts";
import { type Home, readState, writePrivate } from "../host/home.ts";
import { log } from "../host/log.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { SessionInput } from "../protocol/run-input.ts";

type Ledger = Record<string, Access & { harness: string }>;

const ledgerPath = (home: Home, issueId: string): string => join(home.root, "hosted", `${issueId}.json`);

/** An issue that is reopened must not resume a session that is being released. */
const releases = new Map<string, Promise<void>>();

async function reach({ harness, ...access }: Ledger[string]): Promise<Service> {
  const provider = await findHarness(harness).loadProvider?.();
  if (!provider) throw new BulldogError("bad_request", `${harness} is not a hosted agent.`);
  return provider(access);
}

export function hostedDriver(home: Home, { identity: { issueId }, costLeftUsd }: SessionInput): Driver {
  const path = ledgerPath(home, issueId);
  return ({ agent: { harness, hosted, baseUrl }, login, place }) => ({
    kind: harness,
    async openSession(input) {
      if (!hosted) throw new BulldogError("bad_request", `${harness} needs the snapshot that --hosted takes.`);
      const entry = { harness, hosted, baseUrl, login };
      const onSession = (id: string): void =>
        writePrivate(path, JSON.stringify({ ...readState<Ledger>(path), [id]: entry }));
      const { openHosted } = await import("../drivers/hosted/backend.ts");
      await releases.get(issueId);
      return openHosted(await reach(entry), hosted, { costLeftUsd, trace: place.trace, onSession }, input);
    },
  });
}

/** A provider that cannot be reached holds up nothing: its own limits end the session. */
export async function haltSessions(home: Home, issueId: string, isFinal = false): Promise<void> {
  for (const [id, entry] of Object.entries(readState<Ledger>(ledgerPath(home, issueId)) ?? {})) {
    try {
      const service = await reach(entry);
      await service.halt(id);
      if (isFinal) await service.release(id);
    } catch (error) {
      log(`The session ${id} of ${entry.harness} could not be ${isFinal ? "released" : "halted"}`, error);
    }
  }
}

/** The ledger holds a login, so it goes even if the provider cannot be reached. */
export function releaseSessions(home: Home, issueId: string): Promise<void> {
  const release =
    releases.get(issueId) ??
    haltSessions(home, issueId, true).finally(() => {
      rmSync(ledgerPath(home, issueId), { force: true });
      releases.delete(issueId);
    });
  releases.set(issueId, release);
  return release;
}
