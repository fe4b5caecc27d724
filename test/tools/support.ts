import { buildContract } from "../../src/authority/contract.ts";
import { createIssue } from "../../src/store/issues/issues.ts";
import { sampleSpec } from "../support/databases.ts";
import { completionOf, Desk, reportOf } from "../support/desk.ts";

/** An agent in a run that has just started, on a new desk or a given one. A `spec` of null takes what is due, if anything is. */
export async function agentAt(where, spec = {}) {
  const desk = typeof where === "string" ? await Desk.open(where) : where;
  if (spec) await desk.issue(spec);
  const run = await desk.start();
  if (!run) return undefined;
  const send = async (name, input = {}, callId = crypto.randomUUID()) => {
    const { value, failure } = await desk.call(run, "callTool", { callId, name, input });
    return value ?? failure;
  };
  return {
    ...{ desk, run, send },
    id: run.issue_id,
    async tool(name, input) {
      const { text, isError, message } = await send(name, input);
      if (isError !== false) throw new Error(text ?? message);
      return JSON.parse(text);
    },
    refusal: async (name, input) => (await send(name, input)).text.split(":")[0],
  };
}

export const waitingFor = (kind, fields = {}) =>
  completionOf(reportOf("yielded", { continuation: { kind, ...fields } }));

/** Returns the id of an issue in another company. */
export async function foreignIssue({ db }) {
  const [id, spec] = [crypto.randomUUID(), sampleSpec()];
  await db.insertInto("companies").values({ id: "other", name: "other", created_at: "" }).execute();
  await createIssue(db, "other", spec, buildContract(id, spec), { backlog: true });
  return id;
}
