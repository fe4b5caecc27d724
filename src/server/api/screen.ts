// Keeps secrets out of what people send, before any of it is stored.
import { readState } from "../../host/home.ts";
import { MIN_SECRET_LENGTH, Redactor } from "../../host/redact.ts";
import { redactorFor } from "../../host/secrets.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { AgentSpec, IssueSpec, Variables } from "../../protocol/issue.ts";
import { findIssue } from "../../store/rows.ts";
import type { Context } from "../context.ts";

function refuseSecrets(redactor: Redactor, textsByFlag: Record<string, (string | undefined)[]>): void {
  for (const [flag, texts] of Object.entries(textsByFlag)) {
    if (!texts.some((text) => text && redactor.finds(text))) continue;
    const message = `--${flag} holds a secret, and would be stored with it. Keep the secret in a variable, and name that with --secret.`;
    throw new BulldogError("bad_request", message);
  }
}

export function screenAgent(agent: AgentSpec, redactor = new Redactor()): void {
  refuseSecrets(redactor, {
    command: [...agent.command.slice(1), ...(agent.oneShot?.slice(1) ?? [])],
    "base-url": [agent.baseUrl],
    instructions: [agent.instructions],
    mcp: [JSON.stringify(agent.mcpServers)],
  });
}

/** Redacts the task. A command with a secret in it is refused, as it would not work once redacted. */
export function screenSpec(spec: IssueSpec, variables: Variables): IssueSpec {
  const short = spec.secrets.find((name) => {
    const length = variables[name]?.trim().length ?? 0;
    return length > 0 && length < MIN_SECRET_LENGTH;
  });
  if (short) {
    const message = `${short} has under ${MIN_SECRET_LENGTH} characters, too few to redact from ordinary text. Pass it with --env.`;
    throw new BulldogError("bad_request", message);
  }
  const redactor = redactorFor(spec, variables);
  refuseSecrets(redactor, { check: spec.checks, setup: [spec.setup] });
  for (const agent of [spec.agent, ...spec.fallback]) screenAgent(agent, redactor);
  return { ...spec, task: redactor.text(spec.task) };
}

/** Redacts a request about an issue: a message, an answer, a comment. Its `variables` go to the private file whole. */
export async function screenInput(
  { db, home, companyId }: Context & { companyId: string },
  name: string,
  input: object,
): Promise<object> {
  const { variables, ...said } = input as { variables?: Variables };
  const issue = await findIssue(db, companyId, name);
  const spec: IssueSpec = JSON.parse(issue.spec_json);
  const before = redactorFor(spec, readState<Variables>(home.variables(issue.id)) ?? {});
  return { ...input, ...redactorFor(spec, variables ?? {}).value(before.value(said)) };
}
