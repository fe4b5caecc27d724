import { once } from "node:events";
import { describe, expect, it, onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { enterTunnel, tunnelEnd } from "../../src/host/tunnel.ts";
import { listenForServer } from "../../src/runner/listen.ts";
import { freePort } from "../support/postgres.mjs";

const [KEY, OTHER] = ["k", "o"].map((letter) => letter.repeat(43));

async function dial(port) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}`);
  onTestFinished(() => socket.terminate());
  await once(socket, "open");
  return socket;
}

async function linked() {
  const port = await freePort();
  const next = await listenForServer(port, KEY);
  const socket = await dial(port);
  const said = [];
  const send = socket.send.bind(socket);
  socket.send = (bytes, ...rest) => said.push(Buffer.from(bytes)) && send(bytes, ...rest);
  return { port, next, said, server: await enterTunnel(socket, KEY), runner: await next() };
}

const heard = async (stream) => String((await once(stream, "data"))[0]);

describe("the tunnel", () => {
  it("carries bytes both ways, unreadable between its ends", async () => {
    const { server, runner, said } = await linked();
    server.write("a provider key");
    runner.write("a lease");
    expect([await heard(runner), await heard(server)]).toEqual(["a provider key", "a lease"]);
    expect(Buffer.concat(said).toString("latin1")).not.toMatch(new RegExp(`provider|${KEY}`));
  });

  it("admits no other key, plain speech or replay, and keeps the link meanwhile", async () => {
    const { port, server, runner, said } = await linked();
    await expect(enterTunnel(await dial(port), OTHER)).rejects.toThrow();
    for (const frames of [['{"type":"welcome"}'], said]) {
      const stranger = await dial(port);
      for (const frame of frames) stranger.send(frame);
      await once(stranger, "close");
    }
    server.write("still here");
    expect(await heard(runner)).toBe("still here");
  });

  it("is not entered where the listener has another key", async () => {
    const admitted = [];
    const impostor = new WebSocketServer({ host: "127.0.0.1", port: 0 });
    onTestFinished(() => impostor.close());
    impostor.on(
      "connection",
      tunnelEnd(OTHER, (stream) => admitted.push(stream)),
    );
    await once(impostor, "listening");
    await expect(enterTunnel(await dial(impostor.address().port), KEY)).rejects.toThrow();
    expect(admitted).toEqual([]);
  });

  it("gives up a silent stream for the server's next one", async () => {
    const { port, next, runner } = await linked();
    const closed = once(runner, "close");
    (await enterTunnel(await dial(port), KEY)).write("again");
    await closed;
    expect(await heard(await next())).toBe("again");
  });
});
