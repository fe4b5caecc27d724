// Puts a session that has just opened on the run's model and mode.
import type { ClientContext, NewSessionResponse, SessionConfigOption } from "@agentclientprotocol/sdk";
import { wrongModel } from "../failures.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { mustAsk } from "../permissions.ts";
import { failAs } from "./errors.ts";
import type { AcpProfile } from "./profiles.ts";

/** `models` is how agents named their model before ACP had configuration options. */
export type Opened = NewSessionResponse & { models?: { currentModelId?: string } };

const modelOption = (options?: SessionConfigOption[] | null): SessionConfigOption | undefined =>
  options?.find(({ category }) => category === "model");

export function currentModel({ configOptions, models }: Opened): string | undefined {
  return (modelOption(configOptions)?.currentValue as string | undefined) ?? models?.currentModelId;
}

export async function selectModel(
  agent: ClientContext,
  opened: Opened,
  profile: AcpProfile,
  model: string,
): Promise<void> {
  const { sessionId, configOptions } = opened;
  const current = currentModel(opened);
  const wasNamed = profile.modelFlag ?? profile.modelVariable;
  if (current === model || profile.fullModelId || (wasNamed && current === undefined)) return;
  const refused = failAs("provider_model", `The agent did not take the model ${model}. `);
  const configId = modelOption(configOptions)?.id;
  if (!configId) return void (await agent.request("session/set_model", { sessionId, modelId: model }).catch(refused));
  const answer = await agent.request("session/set_config_option", { sessionId, configId, value: model }).catch(refused);
  const effective = currentModel({ ...answer, sessionId }) ?? model;
  if (effective !== model) throw wrongModel(model, effective);
}

export async function selectMode(
  agent: ClientContext,
  { sessionId, modes }: Opened,
  profile: AcpProfile,
  launch: HarnessLaunch,
): Promise<void> {
  const open = mustAsk(launch) ? undefined : modes?.availableModes.find(({ id }) => id === profile.openMode);
  const modeId = open?.id ?? profile.modes?.[launch.workMode ?? "standard"];
  if (modeId === undefined || modeId === modes?.currentModeId) return;
  const refused = failAs("mode_unsupported", `The agent did not take the mode ${modeId}. `);
  await agent.request("session/set_mode", { sessionId, modeId }).catch(refused);
}
