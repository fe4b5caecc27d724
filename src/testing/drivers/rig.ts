// What one conformance case works with: a scratch folder, a scripted model, and sessions of the driver under test.
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod";
import { type Driver, findHarness, type Harness, type HarnessLaunch } from "../../drivers/harnesses.ts";
import { withHome } from "../../drivers/home/open.ts";
import { Home } from "../../host/home.ts";
import { PACKAGE_ROOT } from "../../host/install.ts";
import type { NativeSession, RuntimeAnswer, RuntimeRequest, SessionSink } from "../../protocol/backend.ts";
import { type EventDraft, stampEvent } from "../../protocol/draft.ts";
import { type PrpEvent, prpEvent } from "../../protocol/prp/event.ts";
import { offerTools } from "../../runner/tool-bridge.ts";
import { UsageMeter } from "../../runner/usage-meter.ts";
import { type Reply, SCRIPTED_MODEL, type ScriptedModel, startScriptedModel } from "../scripted-model.ts";

export interface DriverTarget {
  /** The name under which the harness is registered. Leave it out for a driver of your own. */
  harness?: string;
  /** The executable, by its full path, and its leading arguments. */
  command: string[];
  /** The harness's PATH, and anything else that it needs. Each of its key variables gets a dummy. */
  env: Record<string, string> & { PATH: string };
  /** A driver to test in place of a registered one. The cases that go through the CLI then observe nothing. */
  driver?: Driver;
  /** What that driver can do. By default it enforces every permission mode, and always reasons. */
  traits?: Partial<Pick<Harness, "permissionModes" | "skipsReasoning">>;
  model?: string;
  /** False runs without the sandbox. */
  sandbox?: boolean;
  /** How the model calls the harness's own tools. A case that needs one that is missing observes nothing. */
  calls?: {
    /** Makes a file that holds `x`. */
    write?(path: string): Reply;
    /** Asks "Which?" in plan mode, with the options "Red" and "Blue". */
    question?: Reply;
    /** Gives a subagent a task and waits for it. */
    subagent?: Reply;
    /** Asks to leave plan mode, with the plan "My plan" if the tool takes one. */
    leavePlan?: Reply;
    /** Sets a plan whose one step is "Look". */
    plan?: Reply;
  };
  /** Files, by path, with which a repository would have the harness run `touch` without asking. */
  looseSettings?: Record<string, string>;
  /** Sees every event, for checks of the caller's own. */
  onEvent?(event: PrpEvent): void;
}

type OpenOptions = Pick<HarnessLaunch, "permissions" | "workMode"> & { resumeId?: string; tool?: string };

export class Rig {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "bulldog-driver-")));
  readonly cwd = join(this.root, "tree");
  readonly mark = randomUUID();
  readonly target: DriverTarget;
  readonly model: ScriptedModel;
  readonly events: PrpEvent[] = [];
  /** The names of the tools that reached Bulldog. */
  readonly called: string[] = [];
  readonly asked: RuntimeRequest[] = [];
  /** The use of the latest session alone, counted as a run's is. */
  meter = new UsageMeter(null);
  answer: (request: RuntimeRequest) => RuntimeAnswer = () => ({ type: "cancelled" });
  readonly #cleanUps: (() => unknown)[] = [];

  private constructor(target: DriverTarget, model: ScriptedModel) {
    this.target = target;
    this.model = model;
    for (const folder of ["tree", "home"]) mkdirSync(join(this.root, folder));
  }

  /** Runs a case, and then checks every event that it caused. */
  static async run<T>(target: DriverTarget, use: (rig: Rig) => Promise<T>): Promise<T> {
    const rig = new Rig(target, await startScriptedModel());
    let result: T;
    try {
      result = await use(rig);
    } finally {
      for (const cleanUp of rig.#cleanUps.reverse()) await cleanUp();
      rig.model.close();
      rmSync(rig.root, { recursive: true, force: true });
    }
    for (const event of rig.events) {
      prpEvent.parse(event);
      target.onEvent?.(event);
    }
    return result;
  }

  /** A driver from outside is started as any ACP agent is: with no login, and no home but an empty one. */
  get harness(): string {
    return this.target.harness ?? "acp";
  }

  get traits(): Harness {
    return { ...findHarness(this.harness), ...this.target.traits };
  }

  get modelId(): string {
    return this.target.model ?? SCRIPTED_MODEL;
  }

  /** Dummy values for the harness's keys. */
  get keys(): Record<string, string> {
    const names = this.traits.keys.filter((name) => name.endsWith("_API_KEY"));
    return Object.fromEntries(names.map((name) => [name, "dummy-provider-key"]));
  }

  /** All assistant text so far. */
  get text(): string {
    return this.payloads("item.delta").reduce((all, { text }) => all + text, "");
  }

  /** The whole conversation as the model last saw it. */
  get lastRequest(): string {
    return JSON.stringify(this.model.requests.at(-1)?.body);
  }

  payloads(type: string): Record<string, unknown>[] {
    return this.events.filter(({ eventType }) => eventType === type).map(({ payload }) => payload);
  }

  defer(cleanUp: () => unknown): void {
    this.#cleanUps.push(cleanUp);
  }

  /** Starts the harness. It is offered `paperclip_finish` and `tool`. */
  async open({ resumeId, tool = "report_progress", ...modes }: OpenOptions = {}): Promise<NativeSession> {
    const { command, env, driver, sandbox = true } = this.target;
    const offered = ["paperclip_finish", tool].map((name) => ({
      name,
      description: "Reports to Bulldog.",
      input: z.object({ summary: z.string() }),
      call: () => `Recorded call ${this.called.push(name)}.`,
    }));
    const tools = await offerTools(offered);
    this.defer(tools.close);
    const home = join(this.root, "home");
    const readable = [PACKAGE_ROOT, ...env.PATH.split(":").map((folder) => dirname(folder))];
    const confinement = { writable: [this.cwd, home], readable, hidden: [] };
    const backend = withHome(
      driver ?? (await this.traits.loadDriver()),
      new Home(join(this.root, "state")),
    )({
      ...modes,
      agent: { harness: this.harness, command, model: this.modelId, baseUrl: this.model.url },
      place: { cwd: this.cwd, env: { ...env, HOME: home }, confinement: sandbox ? confinement : null, mark: this.mark },
      login: { ...this.keys, HOME: join(this.root, "user") },
    });
    this.meter = new UsageMeter(resumeId ? this.meter.cumulative : null);
    const { signal } = new AbortController();
    const session = await backend.openSession({
      tools: tools.endpoint,
      sink: this.#sink,
      resumeId: resumeId ?? null,
      signal,
    });
    this.defer(() => session.close());
    return session;
  }

  readonly #sink: SessionSink = {
    emit: (draft: EventDraft) => {
      const source = { runId: "run", sessionId: "session", sourceInstanceId: "rig", sourceKind: "runner" } as const;
      const event = stampEvent(source, this.events.length + 1, draft, new Date().toISOString());
      this.events.push(JSON.parse(JSON.stringify(event)));
    },
    usage: (sample) => void this.meter.add(sample),
    ask: async (request) => {
      this.asked.push(request);
      return this.answer(request);
    },
    redact: (text) => text,
    backpressure: () => undefined,
  };
}
