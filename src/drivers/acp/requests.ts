// Answers what an agent asks of its client.
import * as z from "zod";
import type { SessionSink } from "../../protocol/backend.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { isAllowed } from "../permissions.ts";
import { askForm } from "../questions.ts";
import { EXTENSIONS } from "./extensions.ts";
import { toolFields } from "./tool-calls.ts";
import type { Updates } from "./updates.ts";

const permission = z.object({
  toolCall: toolFields,
  options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
});

export interface Asker {
  launch: HarnessLaunch;
  sink: SessionSink;
  updates: Updates;
}

async function permit({ launch, sink, updates }: Asker, params: unknown): Promise<object> {
  const { toolCall, options } = permission.parse(params);
  updates.calls.showPlan(toolCall);
  const allows = await isAllowed(launch, sink, updates.calls.action(toolCall));
  updates.turn.wasDenied ||= !allows;
  // Option ids differ between agents, and their kinds do not. Leave for always would outlive a narrower mode.
  const widest = (launch.permissions ?? "approve-all") === "approve-all" ? ["allow_always"] : [];
  const kinds = allows ? ["allow_once", ...widest] : ["reject_once"];
  const [option] = kinds.flatMap((kind) => options.filter((each) => each.kind === kind));
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

export const REQUESTS: Record<string, (asker: Asker, params: unknown) => Promise<object>> = {
  "session/request_permission": permit,
  "elicitation/create": ({ sink }, params) => askForm(sink, params),
  ...EXTENSIONS,
};
