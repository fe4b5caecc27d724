// What the stand-ins for both providers share: a loopback server, a scripted model, and faults to order.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const finish = (summary = "It is done.") => ({ call: ["paperclip_finish", { summary }] });
export const USED = { input: 100, output: 10 };

export class StandIn {
  /**
   * One entry for each call of the model: `text`, then a `shell` command of the provider's or a `call` of Bulldog's.
   * One with neither ends the turn. `hang` never ends, and `drop` cuts the stream.
   */
  steps = [];
  /** `{on, status, type, message, headers, times}`: the answer to requests whose method and path match `on`. */
  faults = [];
  /** Every message and tool result that the model was given. */
  heard = [];
  requests = [];
  sessions = new Map();

  async start() {
    const server = createServer(async (request, response) => {
      const url = new URL(request.url, "http://127.0.0.1");
      const call = { line: `${request.method} ${decodeURIComponent(url.pathname)}`, query: url.searchParams };
      Object.assign(call, { headers: request.headers, body: await text(request) });
      this.requests.push(call);
      const fault = this.faults.find((each) => each.on.test(`${call.line} ${call.body}`) && each.times !== 0);
      if (fault?.times) fault.times -= 1;
      if (fault && !fault.losesAnswer) return this.refuse(response, fault);
      const answer = this.serve(call, response);
      if (fault) response.destroy();
      else if (answer) response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    this.url = `http://127.0.0.1:${server.address().port}`;
    return this;
  }

  count(pattern) {
    return this.requests.filter(({ line }) => pattern.test(line)).length;
  }

  /** The states of all sessions: `running`, `halted` or `released`. */
  get states() {
    return [...this.sessions.values()].map((session) => this.stateOf(session));
  }
}
