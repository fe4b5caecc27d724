// Daytona's API, toolbox and ingress on loopback, for its real SDK. A sandbox is a folder and real processes.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { onTestFinished } from "vitest";
import { liveDaemon } from "../../src/host/daemon.ts";
import { Home } from "../../src/host/home.ts";
import { findTree, signalProcess } from "../../src/host/processes.ts";

export const API_KEY = "dtn_dummy_key_for_the_stand_in";
export const SNAPSHOT = "3f0c1b52-7c1e-4a57-9d0e-2b6f1f0a9c11";
const PAGE = 2;

const refuse = (c, statusCode, message, headers) =>
  c.json({ statusCode, message, source: "DAYTONA_API" }, statusCode, headers);

export class Daytona {
  root = realpathSync(mkdtempSync(join(tmpdir(), "bulldog-daytona-")));
  sandboxes = [];
  /** Each request as `METHOD path`, with its time. */
  requests = [];
  /** Every byte that went to a sandbox through the API, and every byte that the ingress carried. */
  sent = [];
  carried = [];
  /** `{ on, status, message, headers, times }`, or `{ on, after }` to act once a request has had its effect. */
  faults = [];
  /** The list is eventually consistent, so it may leave out what exists. */
  isListStale = false;
  /** A status with which the ingress refuses, or a port to which it leads instead of the runner's. */
  ingress = {};
  links = new Set();
  snapshotName = "tools";
  /** Fields for the next sandbox that is made. */
  nextSandbox = {};
  /** The variables that its image gives a sandbox. */
  imageEnv = {};
  /** If set, every command answers with this instead of running. */
  says;

  static async start() {
    const daytona = new Daytona();
    const server = serve({ fetch: daytona.#app().fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
    await once(server, "listening");
    server.on("upgrade", (request, socket) => daytona.#carry(request, socket));
    daytona.url = `http://127.0.0.1:${server.address().port}`;
    daytona.env = { DAYTONA_API_KEY: API_KEY, DAYTONA_API_URL: `${daytona.url}/api` };
    onTestFinished(() => {
      for (const sandbox of daytona.sandboxes) daytona.stop(sandbox);
      server.close().closeAllConnections();
      rmSync(daytona.root, { recursive: true, force: true, maxRetries: 5 });
    });
    return daytona;
  }

  add(fields) {
    const id = crypto.randomUUID();
    const sandbox = { id, name: id, state: "started", toolboxProxyUrl: `${this.url}/toolbox`, token: id, ...fields };
    mkdirSync(this.folder(sandbox));
    this.sandboxes.push(sandbox);
    return sandbox;
  }

  folder(sandbox, ...path) {
    return join(this.root, sandbox.id, ...path);
  }

  runnerHome(sandbox, ...path) {
    return this.folder(sandbox, ".bulldog-runner/homes", sandbox.labels["bulldog-environment"], ...path);
  }

  /** Stops a sandbox as Daytona does: its processes die, its disk stays, and its ingress gets a new token. */
  stop(sandbox) {
    const home = new Home(this.runnerHome(sandbox));
    const runner = liveDaemon(home, "runner");
    for (const each of [runner ?? [], findTree(home.mark())].flat()) signalProcess(each, "SIGKILL");
    Object.assign(sandbox, { state: "stopped", token: crypto.randomUUID() });
  }

  cutLinks() {
    for (const socket of this.links) socket.destroy();
  }

  count(pattern) {
    return this.requests.filter(({ line }) => pattern.test(line)).length;
  }

  #find(key) {
    return this.sandboxes.find(({ id, name, state }) => state !== "destroyed" && [id, name].includes(key));
  }

  #app() {
    const app = new Hono();
    app.use(async (c, next) => {
      const line = `${c.req.method} ${c.req.path}`;
      this.requests.push({ line, at: performance.now() });
      if (c.req.header("authorization") !== `Bearer ${API_KEY}`) return refuse(c, 401, "Invalid credentials");
      this.sent.push(Buffer.from(await c.req.raw.clone().arrayBuffer()));
      const fault = this.faults.find(({ on, times = 1 }) => times > 0 && on.test(line));
      if (fault) fault.times = (fault.times ?? 1) - 1;
      if (fault?.status) return refuse(c, fault.status, fault.message, fault.headers);
      await next();
      await fault?.after(c);
    });
    app.get("/api/snapshots/:id", (c) =>
      [SNAPSHOT, this.snapshotName].includes(c.req.param("id"))
        ? c.json({ id: SNAPSHOT, name: this.snapshotName, state: "active" })
        : refuse(c, 404, `Snapshot ${c.req.param("id")} not found`),
    );
    app.get("/api/sandbox", (c) => {
      const labels = Object.entries(JSON.parse(c.req.query("labels") ?? "{}"));
      const isMatch = (each) =>
        each.state !== "destroyed" && labels.every(([key, value]) => each.labels[key] === value);
      const all = this.isListStale ? [] : this.sandboxes.filter(isMatch);
      const end = Number(c.req.query("cursor") ?? 0) + PAGE;
      return c.json({ items: all.slice(end - PAGE, end), nextCursor: end < all.length ? String(end) : null });
    });
    app.post("/api/sandbox", async (c) => {
      const body = await c.req.json();
      if (this.#find(body.name)) return refuse(c, 409, `Sandbox with name ${body.name} already exists`);
      const sandbox = this.add({ autoStopInterval: 15, autoDeleteInterval: -1, ...body, ...this.nextSandbox });
      return c.json({ ...sandbox, state: "creating" });
    });
    return app.route("/api/sandbox/:id", this.#lifecycle()).route("/toolbox/:id", this.#toolbox());
  }

  /** Routes whose handlers get the sandbox, and answer with it unless they have something else to say. */
  #routes(table) {
    const app = new Hono();
    for (const [route, handle] of Object.entries(table)) {
      app.on(...route.split(" "), async (c) => {
        const sandbox = this.#find(c.req.param("id"));
        if (!sandbox) return refuse(c, 404, `Sandbox with ID or name ${c.req.param("id")} not found`);
        const isShut = c.req.path.startsWith("/toolbox") && sandbox.state !== "started";
        if (isShut) return refuse(c, 400, "Is the Sandbox started?");
        const answer = await handle(sandbox, c);
        return answer instanceof Response ? answer : c.json(sandbox);
      });
    }
    return app;
  }

  #lifecycle() {
    return this.#routes({
      "GET /": () => {},
      "POST /last-activity": () => {},
      "POST /start": (sandbox) => Object.assign(sandbox, { state: "started" }),
      "POST /stop": (sandbox) => this.stop(sandbox),
      "DELETE /": (sandbox) => {
        this.stop(sandbox);
        sandbox.state = "destroyed";
      },
      "GET /ports/:port/preview-url": ({ id, token }, c) =>
        c.json({ sandboxId: id, token, url: `${this.url}/preview/${id}/${c.req.param("port")}` }),
    });
  }

  #toolbox() {
    return this.#routes({
      "POST /files/bulk-upload": async (sandbox, c) => {
        const form = await c.req.formData();
        const path = resolve(this.folder(sandbox), form.get("files[0].path"));
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, Buffer.from(await form.get("files[0].file").arrayBuffer()));
      },
      "POST /process/execute": async (sandbox, c) => {
        if (this.says) return c.json({ exitCode: 0, result: this.says });
        const { command, envs } = await c.req.json();
        const cwd = this.folder(sandbox);
        const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: cwd, ...this.imageEnv, ...envs };
        const { code, result } = await new Promise((done) =>
          execFile("/bin/sh", ["-c", `exec 2>&1\n${command}`], { cwd, env }, (error, result) =>
            done({ code: error?.code ?? 0, result }),
          ),
        );
        return c.json({ exitCode: code, result });
      },
    });
  }

  /** The ingress. It has no event stream, so the SDK falls back to polling. */
  #carry({ url, headers }, socket) {
    socket.on("error", () => {});
    const end = (status) => socket.end(`HTTP/1.1 ${status} Refused\r\nConnection: close\r\n\r\n`);
    const [, kind, id, port] = url.split("/");
    if (kind !== "preview") return end(404);
    this.requests.push({ line: "UPGRADE", at: performance.now() });
    if (headers["x-daytona-preview-token"] !== this.#find(id)?.token) return end(401);
    if (this.ingress.status) return end(this.ingress.status);
    const inside = connect(this.ingress.port ?? Number(port), "127.0.0.1").on("error", () => end(502));
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    inside.write(`GET / HTTP/1.1\r\n${lines.join("")}\r\n`);
    socket.pipe(inside).pipe(socket);
    inside.on("data", (bytes) => this.carried.push(bytes));
    this.links.add(socket);
    socket.on("close", () => this.links.delete(socket) && inside.destroy());
  }
}
