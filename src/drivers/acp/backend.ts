import type { AnyMessage } from "@agentclientprotocol/sdk";
import type { Place } from "../../host/launch.ts";
import type { NativeSessionBackend } from "../../protocol/backend.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { startHarness, whileOpening } from "../process.ts";
import { ACP_PROFILES, type AcpProfile } from "./profiles.ts";
import { Updates } from "./updates.ts";

export function acpCommand({ agent, place }: HarnessLaunch, profile: AcpProfile): { command: string[]; place: Place } {
  const { model, baseUrl } = agent;
  const { leading = [], args = [], modelFlag, modelVariable } = profile;
  const env = {
    ...profile.env,
    ...place.env,
    ...(baseUrl && profile.endpoint?.(baseUrl)),
    ...(model && modelVariable && { [modelVariable]: model }),
  };
  const naming = model && modelFlag ? [`${modelFlag}=${model}`] : [];
  return { command: [...agent.command, ...leading, ...naming, ...args], place: { ...place, env } };
}

/** Drives any agent that speaks the Agent Client Protocol on stdio. */
export function createAcpBackend(
  launch: HarnessLaunch,
  profile: AcpProfile = ACP_PROFILES[launch.agent.harness] ?? {},
): NativeSessionBackend {
  return {
    kind: "acp",
    openSession(input) {
      const updates = new Updates(input.sink, launch, profile);
      let toSdk: ReadableStreamDefaultController<AnyMessage> | undefined;
      const incoming = new ReadableStream<AnyMessage>({
        start(controller) {
          toSdk = controller;
        },
      });
      const { command, place } = acpCommand(launch, profile);
      const harness = startHarness(command, place, input.sink, (message) => {
        if (message.id === undefined) updates.read(message);
        else toSdk?.enqueue(message as AnyMessage);
      });
      return whileOpening(harness, input.signal, async () => {
        // The SDK loads while the harness boots.
        const { openAcpSession } = await import("./session.ts");
        return openAcpSession({ harness, incoming, updates, launch, profile, sink: input.sink }, input);
      });
    },
  };
}
