// A runner's real outbox and link, in the test's own process.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { Home } from "../../src/host/home.ts";
import { openSqlite } from "../../src/host/sqlite.ts";
import { Link } from "../../src/runner/link.ts";
import { Outbox } from "../../src/runner/outbox.ts";

export function scratchOutbox() {
  const home = new Home(mkdtempSync(join(tmpdir(), "bulldog-link-")));
  const file = openSqlite(home.file("outbox.db"));
  onTestFinished(() => rmSync(home.root, { recursive: true }));
  new Outbox(file);
  file.prepare("UPDATE settings SET value = 'runner'").run([]);
  return { home, file, outbox: new Outbox(file) };
}

export function dial(options) {
  const seen = { onCommand: vi.fn(), onRefused: vi.fn() };
  const link = new Link({ ...seen, outbox: options.outbox ?? scratchOutbox().outbox, ...options });
  onTestFinished(() => link.close());
  return Object.assign(link, seen);
}

export async function listen(http) {
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void http.close());
  const url = `http://127.0.0.1:${http.address().port}`;
  return () => url;
}
