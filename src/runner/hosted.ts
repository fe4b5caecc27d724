// This runner's sessions at hosted providers. Each is written down, with the way to reach it, before it gets any
// work, so that it can be halted after a crash and released once its issue has ended.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Driver, findHarness } from "../drivers/harnesses.ts";
import type { Access, Service } from "../drivers/hosted/service.ts";
import { type Home, readState, writePrivate } from "../host/home.ts";
import { log } from "../host/log.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { SessionInput } from "../protocol/run-input.ts";

type Ledger = Record<string, Access & { harness: string }>;

const ledgerPath = (home: Home, issueId: string): string => join(home.root, "hosted", `${issueId}.json`);

/** The pauses between the tries to release a session. */
const RETRY_MS = [1000, 10_000, 60_000, 600_000];

/** An issue that is reopened must not resume a session that is being released, nor lose one to a later try. */
const releases = new Map<string, { done: Promise<void>; reopened: AbortController }>();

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
      releases.get(issueId)?.reopened.abort();
      await releases.get(issueId)?.done;
      return openHosted(await reach(entry), hosted, { costLeftUsd, trace: place.trace, onSession }, input);
    },
  });
}

/** Returns those that it could not end. They hold up nothing: the provider's own limits end them. */
async function endSessions(ledger: Ledger, how: "halted" | "released"): Promise<Ledger> {
  const left: Ledger = {};
  for (const [id, entry] of Object.entries(ledger)) {
    try {
      const service = await reach(entry);
      await service.halt(id);
      if (how === "released") await service.release(id);
    } catch (error) {
      log(`The session ${id} of ${entry.harness} could not be ${how}`, error);
      left[id] = entry;
    }
  }
  return left;
}

export async function haltSessions(home: Home, issueId: string): Promise<void> {
  await endSessions(readState(ledgerPath(home, issueId)) ?? {}, "halted");
}

async function release(path: string, signal: AbortSignal): Promise<void> {
  let left = await endSessions(readState(path) ?? {}, "released");
  for (const ms of RETRY_MS) {
    if (Object.keys(left).length === 0) break;
    await sleep(ms, undefined, { signal, ref: false }).catch(() => {});
    if (signal.aborted) return;
    left = await endSessions(left, "released");
  }
  // The ledger holds a login, so in the end it goes even if the provider cannot be reached.
  rmSync(path, { force: true });
}

export function releaseSessions(home: Home, issueId: string): Promise<void> {
  const reopened = new AbortController();
  const running = releases.get(issueId) ?? {
    reopened,
    done: release(ledgerPath(home, issueId), reopened.signal).finally(() => releases.delete(issueId)),
  };
  releases.set(issueId, running);
  return running.done;
}
