// The commands with which a person moves an issue on.

import { cursorAfter } from "../../protocol/views.ts";
import { connect } from "../connect.ts";
import type { CommonOptions } from "../output.ts";
import { captureVariables } from "../request/agent.ts";
import { followToVerdict, printVerdict, watch } from "../watch.ts";

type JudgeOptions = CommonOptions & { as?: string; id?: string };
type ResumeOptions = JudgeOptions & { detach?: boolean };

export async function approve(name: string, options: JudgeOptions): Promise<void> {
  printVerdict(await (await connect()).act(name, "approve", { by: options.as, id: options.id }), options);
}

export async function cancel(name: string, options: CommonOptions & { run?: boolean }): Promise<void> {
  const client = await connect();
  const issue = await client.act(name, "cancel", { scope: options.run ? "run" : "issue" });
  printVerdict(await watch(client, issue.key, { after: cursorAfter(issue) }), options);
}

async function resume(
  action: "retry" | "reject",
  name: string,
  message: string | undefined,
  options: ResumeOptions,
): Promise<void> {
  const client = await connect();
  const before = await client.getIssue(name);
  const issue = await client.act(before.id, action, {
    message,
    by: options.as,
    id: options.id,
    variables: captureVariables(before.spec),
  });
  if (options.detach) printVerdict(issue, options);
  else await followToVerdict(client, issue.key, options, cursorAfter(before));
}

export const retry = resume.bind(null, "retry");
export const reject = resume.bind(null, "reject");
