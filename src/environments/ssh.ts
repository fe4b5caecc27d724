// A host that the user's own `ssh` reaches. The link travels over that command's stdin and stdout.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { Duplex, Transform } from "node:stream";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { BulldogError } from "../protocol/errors.ts";
import { clip } from "../protocol/text.ts";
import type { Door, Environment, EnvironmentKind, Setting } from "./environment.ts";
import { RemoteHost, shellWord } from "./host.ts";

const STEP_MS = 600_000;
/** What ssh exits with when it fails itself. */
const SSH_FAILED = 255;

/** These win over the user's config. Nothing prompts, no unknown key is trusted, and no agent or port is lent. */
const OPTIONS = [
  "BatchMode=yes",
  "StrictHostKeyChecking=yes",
  "ForwardAgent=no",
  "ForwardX11=no",
  "ClearAllForwardings=yes",
  "ControlMaster=no",
  "RemoteCommand=none",
  "RequestTTY=no",
  "ConnectTimeout=15",
  "ServerAliveInterval=5",
  "ServerAliveCountMax=4",
].flatMap((option) => ["-o", option]);

/** No part can begin with a dash, and so be taken for an option. */
const ADDRESS = /^ssh:\/\/(?:(\w[\w.@-]*)@)?(?:(\w[\w.-]*)|\[([\da-fA-F:]+)\])(?::(\d{1,5}))?$/;
/** Node loads no module from a path with a backslash. */
const path = z.string().regex(/^(?!-)[^\p{Cc}\\]+$/u, "Expected a path with no backslash");

const config = z.strictObject({
  url: z.string().regex(ADDRESS, "Expected ssh://[user@]host[:port]"),
  folder: path.optional(),
  node: path.optional(),
});
type Config = z.infer<typeof config>;

/** A shell's start-up files may print, so the link begins after a NUL. */
function afterMark(): Transform {
  let isPast = false;
  return new Transform({
    transform(piece: Buffer, _, done) {
      const start = isPast ? 0 : piece.indexOf(0) + 1;
      isPast ||= start > 0;
      done(null, isPast ? piece.subarray(start) : undefined);
    },
  });
}

class SshEnvironment implements Environment {
  readonly #setting: Setting<Config>;
  readonly #host: RemoteHost;
  readonly #target: string[];

  constructor(setting: Setting<Config>) {
    const [, user, name, address = "", port] = ADDRESS.exec(setting.config.url) ?? [];
    this.#setting = setting;
    this.#host = new RemoteHost((script, stdin) => this.#exec(script, stdin), { ...setting.config, id: setting.id });
    this.#target = [...(user ? ["-l", user] : []), ...(port ? ["-p", port] : []), name ?? address];
  }

  #start(script: string, signal: AbortSignal): { child: ChildProcessWithoutNullStreams; ended: Promise<void> } {
    const args = [...OPTIONS, ...this.#target, `sh -c ${shellWord(script)}`];
    const child = spawn("ssh", args, { env: { PATH: process.env.PATH, ...this.#setting.credentials() }, signal });
    child.stdin.on("error", () => {});
    const ended = Promise.all([once(child, "exit"), text(child.stderr)]).then(
      ([[code], said]) => {
        const fix = `Make \`ssh ${this.#target.join(" ")}\` work with no prompt, and with the host's key in known_hosts.`;
        const cause = clip(said.replace(/^@.*/gm, "").replace(/\s+/g, " ").trim(), 1500) || `ssh exited with ${code}.`;
        if (code !== 0) throw new BulldogError("ssh_failed", code === SSH_FAILED ? `${cause} ${fix}` : cause);
      },
      (cause) => {
        const message =
          cause.code === "ENOENT" ? "ssh is not on PATH. Install OpenSSH's client." : "ssh took too long.";
        throw new BulldogError("ssh_failed", message, { cause });
      },
    );
    return { child, ended };
  }

  async #exec(script: string, stdin?: Buffer): Promise<string> {
    const { child, ended } = this.#start(script, AbortSignal.timeout(STEP_MS));
    child.stdin.end(stdin);
    return (await Promise.all([text(child.stdout), ended]))[0];
  }

  adopt(): Promise<boolean> {
    return this.#host.isAlive();
  }

  prepare(): Promise<void> {
    return this.#host.install();
  }

  launch(ticket: string): Promise<void> {
    return this.#host.start({ BULLDOG_RUNNER_TICKET: ticket });
  }

  async connect(door: Door, signal: AbortSignal): Promise<void> {
    const { child, ended } = this.#start(this.#host.script("link"), signal);
    const stream = Duplex.from({ readable: child.stdout.pipe(afterMark()), writable: child.stdin });
    door.accept(stream.on("error", () => {}).once("close", () => child.kill()));
    await ended.catch((error) => child.killed || Promise.reject(error)).finally(() => stream.destroy());
  }

  release(): Promise<void> {
    return this.#host.stop();
  }
}

export const ssh: EnvironmentKind<Config> = { config, open: (setting) => new SshEnvironment(setting) };
