import { createParser } from "eventsource-parser";
import { BulldogError } from "../protocol/errors.ts";
import { decode, fetchTransport, type HttpRequest, readJson, type Transport } from "./transport.ts";

const RECONNECT_MS = 200;
const TRIES = 5;

export interface ServerAddress {
  url: string;
  token: string;
}

export interface ClientOptions extends ServerAddress {
  transport?: Transport;
  /** Called before a stream reconnects or a request is repeated, to find the server again or to start it. */
  relocate?(): Promise<ServerAddress>;
}

/** One server-sent event. The parser is bundled, so its own type is out of a consumer's reach. */
export interface Message {
  event?: string;
  id?: string;
  data: string;
}

/** How requests and streams reach a server, whatever they ask for. */
export class Connection {
  #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  /** A stream's messages, with a `disconnected` one at each cut. `path` is asked again for each connection. */
  protected async *listen(path: () => string, signal?: AbortSignal): AsyncGenerator<Message> {
    while (!signal?.aborted) {
      try {
        const messages: Message[] = [];
        const parser = createParser({ onEvent: (message) => messages.push(message) });
        for await (const text of decode(await this.request(path(), undefined, signal))) {
          parser.feed(text);
          yield* messages.splice(0);
        }
      } catch (error) {
        if (error instanceof BulldogError && error.code !== "server_unreachable" && error.code !== "internal_error")
          throw error;
      }
      if (signal?.aborted) return;
      yield { event: "disconnected", data: "" };
      await this.#findAgain();
    }
  }

  async #findAgain(): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    this.#options = { ...this.#options, ...(await this.#options.relocate?.()) };
  }

  /** For a request that is safe to repeat. It outlasts a server that leaves under it. */
  protected async persistently<T>(path: string, body?: object): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.json(path, body);
      } catch (error) {
        if (tries === TRIES || (error as BulldogError).code !== "server_unreachable") throw error;
        await this.#findAgain();
      }
    }
  }

  protected async json<T>(path: string, body?: object): Promise<T> {
    const reply = await this.request(path, body);
    return readJson<T>(reply).catch((cause: Error) => {
      throw cause instanceof SyntaxError ? this.#notBulldog("server_unknown", "with no JSON") : this.#noAnswer(cause);
    });
  }

  #noAnswer(cause: Error): BulldogError {
    if (cause instanceof BulldogError) return cause;
    const message = `The server at ${this.#options.url} did not answer: ${cause.message}`;
    return new BulldogError("server_unreachable", message, { cause });
  }

  #notBulldog(code: string, how: string): BulldogError {
    const message = `${this.#options.url} answered ${how}, and not as Bulldog does. Check the URL and any proxy.`;
    return new BulldogError(code, message);
  }

  protected async request(path: string, body?: object, signal?: AbortSignal): Promise<AsyncIterable<Uint8Array>> {
    const { url, token, transport = fetchTransport } = this.#options;
    const headers = { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) };
    const request: HttpRequest = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), signal };
    const response = await transport(`${url.replace(/\/$/, "")}/api${path}`, request).catch((cause: Error) => {
      throw this.#noAnswer(cause);
    });
    if (response.status < 400) return response.body;
    const refusal = await readJson<{ code?: string; error?: string } | null>(response.body).catch(() => null);
    if (refusal?.code && refusal.error) throw new BulldogError(refusal.code, refusal.error);
    // Such as a proxy's own page, while no replica is ready.
    throw this.#notBulldog(response.status >= 500 ? "server_unreachable" : "server_unknown", `HTTP ${response.status}`);
  }
}
