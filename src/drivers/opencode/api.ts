// OpenCode's HTTP server. A prompt's request lasts its whole turn, which is longer than `fetch` will wait.

import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import type { Trace } from "../../host/trace.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { clip } from "../../protocol/text.ts";

export class Api {
  readonly #url: string;
  readonly #password: string;
  readonly #trace: Trace | undefined;

  constructor(url: string, password: string, trace?: Trace) {
    this.#trace = trace;
    this.#url = url;
    this.#password = password;
  }

  /** A GET, or with a body a POST. Rejects with `opencode_refused` unless the status is a success. */
  async open(path: string, body?: object): Promise<IncomingMessage> {
    this.#trace?.("sent", JSON.stringify({ path, body }));
    const outgoing = request(this.#url + path, {
      method: body ? "POST" : "GET",
      auth: `opencode:${this.#password}`,
      headers: { "content-type": "application/json" },
      agent: false,
    });
    outgoing.on("error", () => {}).end(body && JSON.stringify(body));
    const [response] = (await once(outgoing, "response")) as [IncomingMessage];
    if ((response.statusCode ?? 500) < 300) return response;
    const message = `OpenCode answered ${response.statusCode}: ${clip(await this.#read(response), 2000)}`;
    throw new BulldogError("opencode_refused", message);
  }

  async call(path: string, body?: object): Promise<unknown> {
    return JSON.parse((await this.#read(await this.open(path, body))) || "null");
  }

  async #read(response: IncomingMessage): Promise<string> {
    const answer = await text(response);
    this.#trace?.("read", answer);
    return answer;
  }
}
