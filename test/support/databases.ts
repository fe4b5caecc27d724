import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { onTestFinished } from "vitest";
import { buildContract } from "../../src/authority/contract.ts";
import { openSqlite } from "../../src/host/sqlite.ts";
import { stampEvent } from "../../src/protocol/draft.ts";
import { issueSpec } from "../../src/protocol/issue.ts";
import { ensureDefaultCompany } from "../../src/store/company/companies.ts";
import { writeSettings } from "../../src/store/company/settings.ts";
import { openDatabase } from "../../src/store/database.ts";
import { startNextRun } from "../../src/store/dispatch/dispatch.ts";
import { grantLease } from "../../src/store/fleet/runners.ts";
import { createIssue } from "../../src/store/issues/issues.ts";
import { createStorePort } from "../../src/store/runs/port.ts";
import { identityOf } from "../../src/store/runs/runs.ts";
import { POSTGRES } from "./suites.ts";

export const ENGINES = POSTGRES ? ["sqlite", "postgres"] : ["sqlite"];

/** The URL of a schema of its own on the test server. */
export async function emptyPostgres() {
  const schema = `test_${crypto.randomUUID().replaceAll("-", "")}`;
  const admin = new pg.Client(POSTGRES);
  await admin.connect();
  await admin.query(`CREATE SCHEMA ${schema}`).finally(() => admin.end());
  return `${POSTGRES}?options=${encodeURIComponent(`-c search_path=${schema}`)}`;
}

/** Returns a function that opens one empty database, as often as it is called. */
export async function emptyDatabase(engine) {
  const folder = mkdtempSync(join(tmpdir(), "bulldog-store-"));
  const url = engine === "postgres" && (await emptyPostgres());
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return async () => {
    const db = await openDatabase(url ? { url } : { sqlite: openSqlite(join(folder, "test.db")) });
    onTestFinished(() => db.destroy());
    return db;
  };
}

export const COMMIT = "a".repeat(40);

export function sampleSpec(overrides = {}) {
  return issueSpec.parse({
    task: "Fix it",
    agent: { harness: "acp", command: ["agent"] },
    workspace: { repository: "/repository", subfolder: "", storeId: "00", base: COMMIT },
    checks: ["npm test"],
    ...overrides,
  });
}

/** Makes an issue, starts its first run and opens a port on it. */
export async function openedRun(db, spec = sampleSpec()) {
  const companyId = await ensureDefaultCompany(db);
  const issueId = crypto.randomUUID();
  await createIssue(db, companyId, spec, buildContract(issueId, spec));
  await writeSettings(db, companyId, { concurrency: 1000 });
  await grantLease(db, "runner", "lease");
  const run = await startNextRun(db, { runnerIds: ["runner"], brief: ({ task }) => task });
  const identity = identityOf(run);
  const port = createStorePort(db, { runId: run.id, runnerId: "runner" });
  await port.openRun({ identity, backendKind: "test", sourceInstanceId: "source" });
  const source = { ...identity, sourceInstanceId: "source", sourceKind: "runner" };
  const event = (seq, text = `text ${seq}`) =>
    stampEvent(source, seq, { eventType: "item.delta", itemId: "item", payload: { text } }, "2027-01-01T00:00:00.000Z");
  return { ...identity, identity, port, event };
}
