// Bulldog as the adapter reaches it. The adapter runs inside Paperclip's server, so whatever reads the environment
// or the repository is left to the command line, in a process that never has the run's token.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { BulldogClient } from "../client/client.ts";
import { liveDaemon } from "../host/daemon.ts";
import { Home } from "../host/home.ts";
import { CLI_PATH } from "../host/install.ts";
import { ensureLocalServer } from "../host/local-server.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import { describeInvalid } from "../protocol/invalid.ts";
import { splitWords } from "../workspace/shell.ts";
import type { Execution } from "./contract.ts";

const word = z.string().trim().nullish();
const settings = z.object({
  ...{ agent: word, model: word, cwd: word, flags: word },
  checks: z.union([z.string().transform((lines) => lines.split("\n")), z.array(z.string())]).nullish(),
  env: z.record(z.string(), z.unknown()).nullish(),
});

/** Paperclip's own variables hold its keys, and its workspace is on this machine and not on a team server. */
const WITHHELD = /^(PAPERCLIP_|BULLDOG_URL$)/;

export class Bulldog {
  readonly home: Home;
  readonly settings: z.infer<typeof settings>;
  readonly #env: NodeJS.ProcessEnv;

  constructor({ config, authToken }: Pick<Execution, "config" | "authToken">) {
    const { data, error } = settings.safeParse(config);
    if (error) throw new BulldogError("bad_config", `The agent's configuration is wrong: ${describeInvalid(error)}`);
    const passed = Object.entries({ ...process.env, ...data.env }).filter(
      ([name, value]) => typeof value === "string" && !WITHHELD.test(name) && !(authToken && value.includes(authToken)),
    );
    const env = Object.fromEntries(passed) as NodeJS.ProcessEnv;
    this.settings = data;
    this.home = new Home(env.BULLDOG_HOME || undefined);
    this.#env = { ...env, BULLDOG_HOME: this.home.root };
  }

  /** The agent's settings as flags of `bulldog run`. */
  get flags(): string[] {
    const { agent, model, checks, flags } = this.settings;
    const more = splitWords(flags ?? "");
    if (!more)
      throw new BulldogError("bad_config", "The flags are read without a shell. Quote any pipe, redirection or #.");
    const named = [["agent", agent], ["model", model], ...(checks ?? []).map((check) => ["check", check.trim()])];
    return [...named.flatMap(([name, value]) => (value ? [`--${name}=${value}`] : [])), ...more];
  }

  /** Ask again for each use, since the server may have gone idle and exited. */
  async client(): Promise<BulldogClient> {
    // The command line starts it, so that it has the same settings whoever needs it first.
    if (!liveDaemon(this.home, "server")) await this.cli(["ls", "--limit=1"]);
    return new BulldogClient(await ensureLocalServer(this.home));
  }

  /** Resolves with what the command printed, unless `onLog` takes that. Rejects with the command's own error. */
  async cli(
    args: string[],
    { input = "", onLog }: Partial<{ input: string } & Pick<Execution, "onLog">> = {},
  ): Promise<string> {
    const child = spawn(process.execPath, [CLI_PATH, ...args], { env: this.#env });
    child.stdin.on("error", () => {}).end(input);
    const read = async (stream: "stdout" | "stderr"): Promise<string> => {
      if (!onLog) return text(child[stream]);
      let last = "";
      for await (last of child[stream].setEncoding("utf8")) await onLog(stream, last);
      return last;
    };
    const ended = Promise.all([read("stdout"), read("stderr"), once(child, "close")]);
    const [output, errors, [code]] = await ended.finally(() => child.kill());
    if (code === 0) return output.trim();
    throw new BulldogError(
      "bulldog_failed",
      errors.trim().split("\n").at(-1) || output.trim() || `bulldog ${args[0]} was killed.`,
    );
  }
}

export async function testEnvironment(given: Pick<Execution, "config">): Promise<object> {
  const check = { code: "bulldog_doctor", level: "info", message: "bulldog doctor found nothing amiss.", detail: "" };
  try {
    check.detail = await new Bulldog(given).cli(["doctor"]);
  } catch (error) {
    Object.assign(check, { level: "error", message: "Bulldog is not ready.", detail: toFailure(error).message });
  }
  const status = check.level === "info" ? "pass" : "fail";
  return { adapterType: "bulldog", status, checks: [check], testedAt: new Date().toISOString() };
}
