// Stands between the runner and the server. It sees every frame, and breaks the link on request.
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { WebSocket, WebSocketServer } from "ws";

const passedOn = (headers) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => /^(authorization|x-bulldog-)/.test(name)));

/** Emits `call` for each of the runner's calls, and `progress` whenever an acknowledgement reaches it. */
export class LinkProxy extends EventEmitter {
  /** While true, the runner cannot connect. */
  isDown = false;
  #http = createServer();
  #sockets = new WebSocketServer({ noServer: true, maxPayload: 0 });
  #open = new Set();
  #traps = new Set();

  /** `serverUrl` is asked for each connection. */
  static async start(serverUrl) {
    const proxy = new LinkProxy();
    proxy.#http.on("upgrade", (request, socket, head) => proxy.#dial(serverUrl(), request, socket, head));
    await once(proxy.#http.listen(0, "127.0.0.1"), "listening");
    proxy.url = `http://127.0.0.1:${proxy.#http.address().port}`;
    return proxy;
  }

  /**
   * Resolves with the next message that `matches`, once `act` has dealt with it in place of passing it on.
   * `act` is given a function that passes it on.
   */
  intercept(matches, act) {
    return new Promise((resolve) => this.#traps.add({ matches, act, resolve }));
  }

  cut() {
    for (const socket of this.#open) socket.terminate();
  }

  close() {
    this.isDown = true;
    this.cut();
    this.#http.close();
  }

  #dial(url, request, socket, head) {
    socket.on("error", () => {});
    if (this.isDown || !url) return void socket.destroy();
    const server = new WebSocket(new URL(request.url, url), { headers: passedOn(request.headers), maxPayload: 0 });
    this.#keep(server, () => socket.destroy());
    socket.on("close", () => server.terminate());
    server.on("unexpected-response", (_, { statusCode }) => socket.end(`HTTP/1.1 ${statusCode} Refused\r\n\r\n`));
    server.on("open", () =>
      this.#sockets.handleUpgrade(request, socket, head, (runner) => {
        this.#keep(runner, () => server.terminate());
        this.#relay(runner, server);
        this.#relay(server, runner);
      }),
    );
  }

  #keep(socket, onClose) {
    this.#open.add(socket);
    socket.on("error", () => {});
    socket.on("close", () => {
      this.#open.delete(socket);
      onClose();
    });
  }

  #relay(from, to) {
    from.on("message", (data) => {
      if (from.readyState !== from.OPEN) return;
      const text = String(data);
      const message = JSON.parse(text);
      const pass = () => to.send(text);
      if (message.type === "call") this.emit("call", message);
      const trap = [...this.#traps].find(({ matches }) => matches(message));
      if (trap) {
        this.#traps.delete(trap);
        trap.act(pass);
        trap.resolve(message);
      } else {
        pass();
        if (message.type === "ack") this.emit("progress");
      }
    });
  }
}
