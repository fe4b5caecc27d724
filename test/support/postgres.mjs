import { execFile } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

/** Debian keeps the server's programs off PATH. */
const DEBIAN = "/usr/lib/postgresql";
const PATH = [
  process.env.PATH,
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN) : []).map((each) => join(DEBIAN, each, "bin")),
].join(":");

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts a PostgreSQL server of its own, with default durability. `remove` ends it and deletes its files. */
export async function startPostgres() {
  const [folder, port] = [mkdtempSync(join(tmpdir(), "bulldog-pg-")), await freePort()];
  const data = join(folder, "data");
  const asOwner = process.getuid() === 0 ? ["runuser", "-u", "postgres", "--"] : [];
  const run = (...line) =>
    promisify(execFile)("env", [...asOwner, ...line, "--pgdata", data], { cwd: "/", env: { PATH } });
  const start = () =>
    run("pg_ctl", "start", "--wait", "--log", join(data, "log"), "-o", `-p ${port} -h 127.0.0.1 -k ${data}`);
  const crash = () => run("pg_ctl", "stop", "--mode", "immediate");
  const remove = () => crash().finally(() => rmSync(folder, { recursive: true }));
  chmodSync(folder, 0o777);
  await run("initdb", "--username", "bulldog", "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync");
  await start();
  return { url: `postgres://bulldog@127.0.0.1:${port}/postgres`, start, crash, remove };
}
