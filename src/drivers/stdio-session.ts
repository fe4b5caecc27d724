// What the drivers share whose harness takes requests on stdio, and tells by an event that a turn is over.
import type { NativeSession, OpenSessionInput, TurnOptions, TurnOutcome } from "../protocol/backend.ts";
import { type Deferred, deferred } from "../protocol/deferred.ts";
import type { Variables } from "../protocol/issue.ts";
import { Activity } from "./activity.ts";
import { failedTurn } from "./failures.ts";
import type { HarnessLaunch } from "./harnesses.ts";
import { type HarnessProcess, type Message, startHarness, whileOpening } from "./process.ts";

export abstract class StdioSession implements NativeSession {
  id = "";
  model: string | null = null;
  version = "unknown";
  readonly canResume = true;
  protected readonly launch: HarnessLaunch;
  protected readonly input: OpenSessionInput;
  protected readonly activity: Activity;
  protected readonly harness: HarnessProcess;
  /** Set while a turn runs. */
  protected turn: Deferred<TurnOutcome> | undefined;
  readonly #pending = new Map<unknown, (response: Message) => void>();

  constructor(launch: HarnessLaunch, input: OpenSessionInput, { args, env }: { args: string[]; env: Variables }) {
    this.launch = launch;
    this.input = input;
    this.activity = new Activity(input.sink, launch.place.cwd);
    const place = { ...launch.place, env: { ...launch.place.env, ...env } };
    this.harness = startHarness([...launch.agent.command, ...args], place, input.sink, (message) => {
      // The ids are unique, so no request of the harness's own can bear one.
      const answer = this.#pending.get(message.id);
      if (answer) answer(message);
      else this.receive(message);
    });
  }

  /** Takes every message that is not a response. */
  protected abstract receive(message: Message): void;
  /** Starts or resumes the conversation, and sets `id`, `model` and `version`. */
  protected abstract greet(): Promise<void>;
  abstract runTurn(text: string, options?: TurnOptions): Promise<TurnOutcome>;
  abstract interrupt(): Promise<void>;

  async open(): Promise<this> {
    await whileOpening(this.harness, this.input.signal, () => this.greet());
    return this;
  }

  close(): Promise<void> {
    return this.harness.close();
  }

  /** Resolves with the whole response, and rejects if the harness ends first. */
  protected request(message: Message): Promise<Message> {
    const id = crypto.randomUUID();
    const { promise, resolve, reject } = deferred<Message>();
    this.#pending.set(id, resolve);
    void this.harness.ended.then(reject);
    this.harness.send({ id, ...message });
    return promise.finally(() => this.#pending.delete(id));
  }

  /** Waits for `endTurn`. The turn fails if the request that `began` it does, or the harness ends. */
  protected follow(began: Promise<unknown>): Promise<TurnOutcome> {
    const turn = deferred<TurnOutcome>();
    const fail = (error: unknown): unknown => this.turn === turn && this.endTurn(failedTurn(error));
    this.turn = turn;
    began.catch(fail);
    void this.harness.ended.then(fail);
    return turn.promise.finally(() => this.activity.end());
  }

  protected endTurn(outcome: TurnOutcome): void {
    this.turn?.resolve(outcome);
    this.turn = undefined;
  }
}
