import { type Deferred, deferred } from "../../protocol/deferred.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Message } from "../process.ts";

export interface RpcHandlers {
  notification(method: string, params: unknown): void;
  /** Returns the answer, or undefined to decline a request that is not known. */
  request(method: string): object | undefined;
}

/** The app-server's dialect of JSON-RPC, which leaves out the `jsonrpc` field. */
export class Rpc {
  readonly #pending = new Map<unknown, Deferred<unknown>>();
  readonly #send: (message: unknown) => void;
  readonly #handlers: RpcHandlers;
  #nextId = 1;

  constructor(send: (message: unknown) => void, handlers: RpcHandlers) {
    this.#send = send;
    this.#handlers = handlers;
  }

  request(method: string, params: object): Promise<unknown> {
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
      const answer = this.#handlers.request(method);
      this.#send(
        answer
          ? { id, result: answer }
          : { id, error: { code: -32601, message: "native_runtime_request_unsupported" } },
      );
    }
  }
}
