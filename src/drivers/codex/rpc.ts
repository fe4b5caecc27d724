import { type Deferred, deferred } from "../../protocol/deferred.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Message } from "../process.ts";

export interface RpcHandlers {
  notification(method: string, params: unknown): void;
  /** Returns the answer, or undefined to decline a request that is not known. */
  request(method: string, params: unknown): Promise<object> | undefined;
}

/** The app-server's dialect of JSON-RPC, which leaves out the `jsonrpc` field. */
export class Rpc {
  readonly #pending = new Map<unknown, Deferred<unknown>>();
  readonly #send: (message: unknown) => void;
  readonly #handlers: RpcHandlers;
  #nextId = 1;
  #failure: BulldogError | undefined;

  constructor(send: (message: unknown) => void, handlers: RpcHandlers) {
    this.#send = send;
    this.#handlers = handlers;
  }

  request(method: string, params: object): Promise<unknown> {
    if (this.#failure) return Promise.reject(this.#failure);
    const id = this.#nextId++;
    const answer = deferred<unknown>();
    this.#pending.set(id, answer);
    this.#send({ id, method, params });
    return answer.promise;
  }

  receive({ id, method, params, result, error }: Message): void {
    if (typeof method !== "string") {
      const answer = this.#pending.get(id);
      this.#pending.delete(id);
      if (error) answer?.reject(new BulldogError("harness_error", `Codex answered: ${(error as Message).message}`));
      else answer?.resolve(result);
    } else if (id === undefined) this.#handlers.notification(method, params);
    else {
      const decline = (): void =>
        this.#send({ id, error: { code: -32601, message: "native_runtime_request_unsupported" } });
      const answer = this.#handlers.request(method, params);
      if (answer) answer.then((result) => this.#send({ id, result }), decline);
      else decline();
    }
  }

  /** Rejects every request that waits for its answer, now or later. */
  fail(error: BulldogError): void {
    this.#failure = error;
    for (const answer of this.#pending.values()) answer.reject(error);
  }
}
