// The commands that show and change how an issue is judged.
import { type Contract, contractTerms } from "../../protocol/contract.ts";
import type { ActivityEntry, AttentionView, DecisionView, Observation, Page } from "../../protocol/decisions.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { issueStatus } from "../../protocol/issue.ts";
import { count } from "../../protocol/text.ts";
import { CAPTIONS, describeAxes, describeCriterion, describeDecision, HOLDS, spaced } from "../../protocol/wording.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, indent, inert, print, table } from "../output.ts";
import { captureVariables } from "../request/agent.ts";
import { readJsonFile } from "../request/files.ts";
import { printVerdict } from "../watch.ts";

const block = (heading: string, lines: string[]): string => inert(`${heading}\n${indent(lines.join("\n"), "  ")}`);

/** Reads pages until one is empty. */
async function everyItem<T>(read: (soFar: T[]) => Promise<Page<T>>): Promise<T[]> {
  const all: T[] = [];
  for (let page = await read(all); page.items.length > 0; page = await read(all)) all.push(...page.items);
  return all;
}

export async function move(
  name: string,
  to: string,
  message: string | undefined,
  options: CommonOptions,
): Promise<void> {
  const status = issueStatus.safeParse(to).data;
  if (!status) throw new BulldogError("bad_usage", `A status is one of ${issueStatus.options.join(", ")}.`);
  const client = await connect();
  const starts = status === "todo" || status === "in_progress";
  const variables = starts ? captureVariables((await client.getIssue(name)).spec) : undefined;
  printVerdict(await client.act(name, "status", { status, message, variables }), options);
}

export async function reassess(name: string, options: CommonOptions): Promise<void> {
  printVerdict(await (await connect()).act(name, "reassess"), options);
}

function renderContract({ revision, risk, criteria, ...terms }: Contract): string {
  return block(
    `Revision ${revision}, ${risk} risk. If the work falls short: ${spaced(terms.incompleteCriteriaPolicy)}.`,
    [
      ...criteria.map(
        ({ id, description, assessmentMode, reviewer, required }) =>
          `${id} (${reviewer ?? spaced(assessmentMode)}${required ? "" : ", optional"}): ${description}`,
      ),
      ...terms.requiredArtifacts.map(
        (each) => `at least ${each.minimumCount} of kind ${each.kind}: ${each.description}`,
      ),
      ...terms.governedGates.map(({ kind, authority }) => `gate: ${spaced(kind)} by ${authority.userId ?? "anyone"}`),
    ],
  );
}

export async function contract(name: string, file: string | undefined, options: CommonOptions): Promise<void> {
  const terms = file === undefined ? undefined : readJsonFile(contractTerms, "The contract", file);
  const client = await connect();
  const current = await (terms ? client.reviseContract(name, terms) : client.getContract(name));
  print(options, current, renderContract(current));
}

function renderDecision(decision: DecisionView): string {
  const { version, applicationState, axes, claim, criteria, holds, livePaths } = decision;
  const state =
    applicationState === "applied" ? "" : ` (${applicationState === "proposed" ? "not applied" : "superseded"})`;
  return block(`${version}. ${describeDecision(decision, decision.fromStatus)}${state}`, [
    `${decision.createdAt}, ${describeAxes(axes)}`,
    ...(claim === null ? [] : [`The agent reported: "${claim}"`, ...criteria.map(describeCriterion)]),
    ...holds.map((hold) =>
      hold === "secret_in_diff" || hold === "submodule_changed" ? `Held: ${spaced(hold)}.` : HOLDS[hold](null),
    ),
    ...livePaths.map(({ kind, owner }) => `Next to act: ${owner === "agent" ? "an agent" : owner} (${spaced(kind)})`),
  ]);
}

export async function history(name: string, options: CommonOptions): Promise<void> {
  const client = await connect();
  const decisions = await everyItem<DecisionView>(({ length: offset }) =>
    client.listDecisions(name, { includeSuperseded: true, limit: 100, offset }),
  );
  print(options, decisions, decisions.toReversed().map(renderDecision).join("\n") || "No decision has been made.");
}

function renderRequest(request: AttentionView): string {
  const { state, route, resolver, attempts, duplicates } = request;
  return block(`"${request.question}"`, [
    `${state}${route ? ` (${route}${resolver ? `: ${resolver}` : ""})` : ""}, ${spaced(request.class)}, ${spaced(request.scope)}`,
    `Authority needed: ${spaced(request.minimumAuthority)}`,
    ...attempts.map((each) => `${each.route ?? "note"}: ${spaced(each.code.replace("attention_", ""))}`),
    ...(duplicates.length > 0 ? [`Repeated ${count(duplicates.length, "time")}`] : []),
    ...(request.canRespondInline ? [`Expires at ${request.expiresAt}`] : []),
  ]);
}

export async function requests(name: string, options: CommonOptions): Promise<void> {
  const client = await connect();
  const all = await everyItem<AttentionView>(({ length: offset }) => client.listRequests(name, { offset }));
  print(options, all, all.map(renderRequest).join("\n") || "The agent has asked for no help.");
}

export async function activity(name: string, options: CommonOptions): Promise<void> {
  const client = await connect();
  const entries = await everyItem<ActivityEntry>((soFar) =>
    client.listActivity(name, { after: soFar.at(-1)?.seq ?? 0, limit: 1000 }),
  );
  const told = (detail: object): string =>
    Object.entries(detail)
      .flatMap(([key, value]) => (key.endsWith("Id") || value === null ? [] : [`${key}=${value}`]))
      .join(" ");
  const rows = entries.map(({ createdAt, actor, action, detail }) => [createdAt, actor, action, inert(told(detail))]);
  print(options, entries, table(rows));
}

export async function observed(options: CommonOptions): Promise<void> {
  const client = await connect();
  const all = await everyItem<Observation>(({ length: offset }) => client.listObservations({ offset }));
  const rows = all.map(({ issueKey, legacy, native, differs }) => [
    issueKey,
    spaced(legacy.status),
    spaced(native.status),
    differs ? "differs" : "",
    CAPTIONS[native.reasonCode],
  ]);
  const report = `${table([["ISSUE", "EXIT 0", "BULLDOG", "", "WHY"], ...rows])}
${all.filter(({ differs }) => differs).length} of ${count(all.length, "decision")} would differ.`;
  print(options, all, all.length > 0 ? report : "Nothing was observed. Start with `bulldog settings set observe on`.");
}
