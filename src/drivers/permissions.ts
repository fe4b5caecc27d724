import type { SessionSink } from "../protocol/backend.ts";
import { clip } from "../protocol/text.ts";
import { TOOLS } from "../protocol/tools.ts";
import type { HarnessLaunch } from "./harnesses.ts";

/** Something that a harness asks leave to do. */
export interface Action {
  /** `edit` also stands for leaving a read-only mode. */
  kind: "read" | "edit" | "other";
  title: string;
  /** The bare name of one of Bulldog's own tools, taken from a field that the model cannot write. */
  tool?: string;
}

/** Without these a run could not say how it ended, so no mode withholds them. */
const REPORT_TOOLS = new Set<unknown>(["paperclip_finish", "paperclip_block"]);

const READS = /^(get|list|read|search|inspect)_/;

const CHOICES = [
  { key: "allow", label: "Allow once" },
  { key: "deny", label: "Deny" },
];

/** Whether the run's modes forbid anything, so that the harness has to ask before it acts. */
export const mustAsk = ({ permissions = "approve-all", workMode = "standard" }: HarnessLaunch): boolean =>
  permissions !== "approve-all" || workMode !== "standard";

/** Decides by the run's modes, and asks a person about what they leave open. An approval holds for one action. */
export async function isAllowed(
  { permissions = "approve-all", workMode = "standard" }: Pick<HarnessLaunch, "permissions" | "workMode">,
  sink: SessionSink,
  { kind, title, tool }: Action,
): Promise<boolean> {
  if (workMode !== "standard" && kind === "edit") return false;
  if (permissions === "approve-all" || REPORT_TOOLS.has(tool)) return true;
  if (permissions === "deny-all") return false;
  // The tools of an assigned MCP server come through the same server as Bulldog's own, and are not in its catalog.
  const isOwn = tool !== undefined && Object.hasOwn(TOOLS, tool);
  if (kind === "read" || (isOwn && (permissions === "approve-paperclip" || READS.test(tool)))) return true;
  return askLeave(sink, title);
}

export async function askLeave(sink: SessionSink, title: string): Promise<boolean> {
  const prompt = clip(sink.redact(title), 4000) || "An unnamed action";
  const answer = await sink.ask({ type: "permission", title: prompt, choices: CHOICES });
  return answer.type === "permission" && answer.choice === "allow";
}
