// One Daytona sandbox for each environment. Its runner listens, and the server dials in through Daytona's ingress.
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import type { Daytona, Sandbox } from "@daytona/sdk";
import { WebSocket } from "ws";
import * as z from "zod";
import { log } from "../host/log.ts";
import { enterTunnel, HANDSHAKE_MS } from "../host/tunnel.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import { clip } from "../protocol/text.ts";
import { orNothing, withDaytona } from "./daytona-api.ts";
import type { Door, Environment, EnvironmentKind, Setting } from "./environment.ts";
import { RemoteHost, shellWord } from "./host.ts";

const LABEL = "bulldog-environment";
const STEP_SECONDS = 600;
const ACTIVITY_MS = 30_000;

const count = z.coerce.number().int().positive();
const digest = /^\w[\w.:/-]*@sha256:[\da-f]{64}$/;

const config = z
  .strictObject({
    snapshot: z.guid("Expected a snapshot's id. A name can come to mean another snapshot").optional(),
    image: z.string().regex(digest, "Expected NAME@sha256:DIGEST. A tag can come to mean another image").optional(),
    cpu: count.optional(),
    memory: count.optional(),
    disk: count.optional(),
    port: count.min(3000).max(9999).default(7435),
    autostop: count.default(120),
    secrets: z
      .string()
      .regex(/^\w+:[\w.-]+(,\w+:[\w.-]+)*$/, "Expected VARIABLE:SECRET, with commas between several")
      .transform((pairs): Record<string, string> => Object.fromEntries(pairs.split(",").map((each) => each.split(":"))))
      .optional(),
    isolated: z.stringbool().default(false),
  })
  .refine(({ snapshot, image }) => !snapshot !== !image, "Give either --set snapshot=ID or --set image=NAME@sha256:…")
  .refine(({ snapshot, cpu, memory, disk }) => !(snapshot && (cpu || memory || disk)), "A snapshot has its own size");
type Config = z.infer<typeof config>;

async function upload(sandbox: Sandbox, content: Buffer): Promise<string> {
  const path = `/tmp/bulldog-${randomUUID()}`;
  await sandbox.fs.uploadFile(content, path, STEP_SECONDS);
  return path;
}

/** Daytona's commands have no stdin, so it comes from a file that is unlinked before the script starts. */
async function exec(sandbox: Sandbox, script: string, stdin?: Buffer): Promise<string> {
  const path = stdin && (await upload(sandbox, stdin));
  const command = `sh -c ${shellWord(path ? `exec <${path} && rm ${path} && ${script}` : script)}`;
  const { exitCode, result } = await sandbox.process.executeCommand(command, undefined, undefined, STEP_SECONDS);
  if (exitCode === 0) return result;
  throw new BulldogError("daytona_failed", `A command in the sandbox exited with ${exitCode}: ${clip(result, 1500)}`);
}

async function wake(sandbox: Sandbox): Promise<void> {
  if (sandbox.state === "stopping") await sandbox.waitUntilStopped(STEP_SECONDS);
  if (/^(stopped|archiv(ed|ing)|paused)$/.test(sandbox.state ?? "")) await sandbox.start(STEP_SECONDS);
  else if (sandbox.state === "error" && sandbox.recoverable) await sandbox.recover(STEP_SECONDS);
  else await sandbox.waitUntilStarted(STEP_SECONDS);
}

class DaytonaEnvironment implements Environment {
  readonly #setting: Setting<Config>;
  readonly #name: string;

  constructor(setting: Setting<Config>) {
    this.#setting = setting;
    this.#name = `bulldog-${setting.id}`;
  }

  #call<T>(step: (daytona: Daytona) => Promise<T>): Promise<T> {
    return withDaytona(this.#setting.home, this.#setting.credentials(), step);
  }

  #host(sandbox: Sandbox): RemoteHost {
    return new RemoteHost((script, stdin) => exec(sandbox, script, stdin), { id: this.#setting.id });
  }

  /** Daytona holds the only record of the sandbox, so no crash here can lose track of it. */
  async #find(daytona: Daytona): Promise<Sandbox | undefined> {
    const isGoing = ({ state }: Sandbox): boolean => state === "destroying" || state === "destroyed";
    let listed: string | undefined;
    for await (const each of daytona.list({ labels: { [LABEL]: this.#setting.id } }))
      if (each.name === this.#name && !isGoing(each)) listed = each.id;
    // The list is only eventually consistent. A name is unique, and is looked up at once.
    const sandbox = await daytona.get(listed ?? this.#name).catch(orNothing);
    return sandbox && !isGoing(sandbox) ? sandbox : undefined;
  }

  #whenStarted<T>(step: (sandbox: Sandbox) => Promise<T>): Promise<T | undefined> {
    return this.#call(async (daytona) => {
      const sandbox = await this.#find(daytona);
      return sandbox?.state === "started" ? step(sandbox) : undefined;
    });
  }

  async #create(daytona: Daytona): Promise<Sandbox> {
    const { snapshot = "", image, cpu, memory, disk, autostop, secrets } = this.#setting.config;
    // Stopping keeps the disk and bounds the bill if this server never returns. Nothing is ever deleted on a timer.
    const life = { autoStopInterval: autostop, autoDeleteInterval: -1, ttlMinutes: 0 };
    const common = { name: this.#name, labels: { [LABEL]: this.#setting.id }, public: false, secrets, ...life };
    const options = { timeout: STEP_SECONDS };
    if (image) return daytona.create({ ...common, image, resources: { cpu, memory, disk } }, options);
    // Daytona takes a name wherever it takes an id.
    if ((await daytona.snapshot.get(snapshot)).id !== snapshot.toLowerCase())
      throw new BulldogError("daytona_failed", `${snapshot} is a snapshot's name. Save the environment with its id.`);
    return daytona.create({ ...common, snapshot }, options);
  }

  /** Saved before any runner has it, and never changed, so every later server can enter. */
  async #key(): Promise<string> {
    const { state } = this.#setting;
    const { key } = (await state.read<{ key: string }>()) ?? { key: randomBytes(32).toString("base64url") };
    await state.write({ key });
    return key;
  }

  async adopt(): Promise<boolean> {
    return (await this.#whenStarted((sandbox) => this.#host(sandbox).isAlive())) ?? false;
  }

  prepare(): Promise<void> {
    return this.#call(async (daytona) => {
      const found = await this.#find(daytona);
      // One that was never built holds no work.
      if (found?.state === "build_failed") await found.delete(STEP_SECONDS, true);
      const sandbox = found && found.state !== "destroyed" ? found : await this.#create(daytona);
      await wake(sandbox);
      await this.#host(sandbox).install();
    });
  }

  async launch(ticket: string): Promise<void> {
    const { port, isolated } = this.#setting.config;
    const key = Buffer.from(await this.#key());
    await this.#whenStarted(async (sandbox) =>
      this.#host(sandbox).start({
        BULLDOG_RUNNER_TICKET: ticket,
        BULLDOG_LINK_PORT: String(port),
        BULLDOG_LINK_KEY_FILE: await upload(sandbox, key),
        ...(isolated && { BULLDOG_ISOLATED: "1" }),
      }),
    );
  }

  async connect(door: Door, signal: AbortSignal): Promise<void> {
    const [{ port }, key] = [this.#setting.config, await this.#key()];
    // The ingress gets a new token whenever the sandbox starts.
    const ingress = await this.#whenStarted(async (sandbox) => ({ sandbox, ...(await sandbox.getPreviewLink(port)) }));
    if (!ingress) throw new BulldogError("daytona_failed", `The sandbox ${this.#name} stopped. Try again.`);
    const headers = { "x-daytona-preview-token": ingress.token, "x-daytona-skip-preview-warning": "true" };
    const socket = new WebSocket(ingress.url, { headers, handshakeTimeout: HANDSHAKE_MS }).on("error", () => {});
    const closed = new Promise((resolve) => socket.once("close", resolve));
    // Daytona does not count the work of a background process as activity.
    const stayUp = (): void => void ingress.sandbox.refreshActivity().catch((error) => log("Daytona is away", error));
    const timer = setInterval(stayUp, ACTIVITY_MS);
    try {
      await once(socket, "open", { signal });
      door.accept(await enterTunnel(socket, key));
      if (!signal.aborted) await Promise.race([closed, once(signal, "abort")]);
    } catch (cause) {
      const failure = `Daytona's ingress did not lead to the runner (${toFailure(cause).message.trim()}).`;
      const advice = `Check that this server can reach ${new URL(ingress.url).host}, then try again.`;
      throw new BulldogError("ingress_failed", `${failure} ${advice}`, { cause });
    } finally {
      clearInterval(timer);
      socket.terminate();
    }
  }

  /** The runner closes its outbox, so that the disk is whole when the sandbox stops. */
  async checkpoint(): Promise<void> {
    await this.#whenStarted((sandbox) => this.#host(sandbox).stop());
  }

  async release(): Promise<void> {
    await this.#whenStarted((sandbox) => sandbox.stop(STEP_SECONDS));
  }
}

export const daytona: EnvironmentKind<Config> = { config, open: (setting) => new DaytonaEnvironment(setting) };
