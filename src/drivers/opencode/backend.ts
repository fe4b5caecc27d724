import { randomBytes } from "node:crypto";
import type { NativeSession, NativeSessionBackend, OpenSessionInput } from "../../protocol/backend.ts";
import { deferred } from "../../protocol/deferred.ts";
import { closingWith } from "../closing.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { startHarness, whileOpening } from "../process.ts";
import { Api } from "./api.ts";
import { environmentFor, type Model, modelOf, upstreamOf } from "./config.ts";
import { type KeyProxy, startKeyProxy } from "./key-proxy.ts";
import { OpenCodeSession } from "./session.ts";

function serve(
  launch: HarnessLaunch,
  input: OpenSessionInput,
  model: Model | undefined,
  proxy: KeyProxy | undefined,
): Promise<NativeSession> {
  const password = randomBytes(32).toString("base64url");
  launch.place.redactor?.add([password, proxy?.token ?? password]);
  const env = { ...environmentFor(launch, input.tools, model, proxy), OPENCODE_SERVER_PASSWORD: password };
  const command = [...launch.agent.command, "serve", "--hostname", "127.0.0.1", "--port", "0"];
  const listening = deferred<string>();
  const harness = startHarness(command, { ...launch.place, env }, input.sink, () => {}, {
    // It saves as it goes, and takes no notice of its input closing.
    graceMs: 0,
    takesLine(line) {
      const url = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (url) listening.resolve(url);
      return url !== undefined;
    },
  });
  return whileOpening(harness, input.signal, async () => {
    const api = new Api(await listening.promise, password, launch.place.trace);
    return new OpenCodeSession({ harness, api }, launch, input, model).open();
  });
}

/** Drives `opencode serve`. */
export function createOpenCodeBackend(launch: HarnessLaunch): NativeSessionBackend {
  return {
    kind: "opencode_server",
    async openSession(input) {
      const model = modelOf(launch);
      const upstream = upstreamOf(launch, model);
      const proxy = upstream && (await startKeyProxy(upstream));
      return closingWith(
        () => serve(launch, input, model, proxy),
        () => proxy?.close(),
      );
    },
  };
}
