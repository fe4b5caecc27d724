import type { AnyMessage } from "@agentclientprotocol/sdk";
import type { NativeSessionBackend } from "../../protocol/backend.ts";
import { Activity } from "../activity.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { startHarness, whileOpening } from "../process.ts";
import { updateReader } from "./updates.ts";

/** Drives any agent that speaks the Agent Client Protocol on stdio. */
export function createAcpBackend(launch: HarnessLaunch): NativeSessionBackend {
  return {
    kind: "acp",
    async openSession(input) {
      const activity = new Activity(input.sink, launch.place.cwd);
      const readUpdate = updateReader(activity, input.sink);
      let toSdk: ReadableStreamDefaultController<AnyMessage> | undefined;
      const incoming = new ReadableStream<AnyMessage>({
        start(controller) {
          toSdk = controller;
        },
      });
      // Loading a conversation replays its history as updates, which earlier runs have already stored.
      let isOpen = false;
      const harness = startHarness(launch.agent.command, launch.place, input.sink, (message) => {
        if (message.method !== "session/update") toSdk?.enqueue(message as AnyMessage);
        else if (isOpen) readUpdate(message.params);
      });
      const session = await whileOpening(harness, input.signal, async () => {
        // The SDK loads while the harness boots.
        const { openAcpSession } = await import("./session.ts");
        return openAcpSession({ harness, incoming, activity }, launch, input);
      });
      isOpen = true;
      return session;
    },
  };
}
