import { setTimeout as sleep } from "node:timers/promises";
import prettyMs from "pretty-ms";
import type { BulldogClient } from "../../client/client.ts";
import { fanOut, follow } from "../../evals/fan-out.ts";
import { measure } from "../../evals/trial.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { MAX_ENTRANTS, type RaceView } from "../../protocol/race.ts";
import { count } from "../../protocol/text.ts";
import { formatCost } from "../../protocol/units.ts";
import { type IssueView, isSettled } from "../../protocol/views.ts";
import { stateOf } from "../../protocol/wording.ts";
import { connect } from "../connect.ts";
import { EXIT, exitCodeOfIssue } from "../exit.ts";
import { bringBranch } from "../objects.ts";
import { type CommonOptions, colorsFor, print, progress, table } from "../output.ts";
import { renderVerdict } from "../render/verdict.ts";
import { buildRequest, type RunOptions } from "../request/request.ts";
import { cancelOnInterrupt, placeBase } from "../request/start.ts";

const nameOf = ({ spec: { agent } }: IssueView): string => agent.name ?? agent.harness;

function explain(winner: IssueView | undefined): string {
  if (!winner) return "Nobody has won. If you move an entrant on, the race goes on.";
  const how = { verified: "it was the first to be verified", reviewed: "you approved its work" };
  const why =
    how[winner.basis as keyof typeof how] ?? `none was verified, and it was the first to end ${winner.basis ?? "done"}`;
  return `${nameOf(winner)} (${winner.key}) won: ${why}.`;
}

/** The line of `run --json` for one entrant, with the whole race beside it. */
function toJson({ key }: IssueView, { entrants, winnerId, isOver }: RaceView): object {
  const winner = entrants.find(({ id }) => id === winnerId);
  const all = entrants.map((each) => ({ agent: nameOf(each), ...each.summary }));
  const race = { winner: winner?.key ?? null, reason: isOver ? explain(winner) : null, entrants: all };
  return { ...entrants.find((each) => each.key === key)?.summary, race };
}

function standings(entrants: IssueView[]): string {
  const rows = entrants.map((each) => {
    const { tokens, costUsd, timeMs } = measure(each);
    const used = each.runs.length
      ? [tokens ? count(tokens, "token") : "tokens unknown", formatCost(costUsd), prettyMs(timeMs ?? 0)]
      : ["never ran", "", ""];
    return [each.key, nameOf(each), stateOf(each), ...used, each.summary.branch ?? "no change"];
  });
  return table(rows);
}

async function followRace(client: BulldogClient, start: RaceView, options: CommonOptions): Promise<void> {
  const told = new Map<string, string>();
  const tell = (issue: IssueView): boolean => {
    const next = issue.path && isSettled(issue) ? `. See \`bulldog show ${issue.key}\`` : "";
    const news = `${nameOf(issue)} (${issue.key}): ${stateOf(issue)}${next}`;
    if (news !== told.get(issue.id)) progress(news);
    told.set(issue.id, news);
    return isSettled(issue);
  };
  let view = start;
  // An entrant that had stopped may be moved on, or cancelled, while the others work.
  for (let round = 0; !view.isOver; round++) {
    if (round > 0) await sleep(50);
    await fanOut(view.entrants, MAX_ENTRANTS, ({ id }) => follow(client, id, tell));
    view = await client.getRace(view.entrants[0]?.id ?? "");
  }
  const { entrants, winnerId } = view;
  for (const each of entrants) await bringBranch(client, each);
  const winner = entrants.find(({ id }) => id === winnerId);
  const ending = (code: number): IssueView | undefined => entrants.find((each) => exitCodeOfIssue(each) === code);
  const shown = winner ?? ending(EXIT.needsPerson) ?? ending(EXIT.failed) ?? (entrants[0] as IssueView);
  const text = [explain(winner), standings(entrants), renderVerdict(shown, colorsFor(process.stdout))];
  print(options, toJson(shown, view), text.join("\n\n"));
  process.exitCode = exitCodeOfIssue(shown);
}

export async function startRace(
  task: string | undefined,
  [agent, ...rivals]: string[],
  given: RunOptions,
): Promise<void> {
  if (rivals.length === 0 || rivals.length >= MAX_ENTRANTS)
    throw new BulldogError("bad_usage", `A race takes 2 to ${MAX_ENTRANTS} agents: --race codex --race claude.`);
  const options = { ...given, isCompared: true };
  const first = await buildRequest(task, { ...options, agent });
  if (first.spec.checks.length === 0 || first.spec.mode !== "standard")
    throw new BulldogError("bad_usage", "Only a check can pick a race's winner. Give --check, in the standard mode.");
  const requests = [first];
  for (const rival of rivals)
    requests.push(await buildRequest(first.spec.task, { ...options, taskFile: undefined, agent: rival }));
  const { client, workspace } = await placeBase(first.repository, first.spec.workspace, !options.from);
  const creating = client.createRace({
    entrants: requests.map(({ spec, variables }) => ({ spec: { ...spec, workspace }, variables })),
  });
  const cancel = ({ id }: IssueView): Promise<unknown> => client.act(id, "cancel");
  if (!options.detach) cancelOnInterrupt(async () => Promise.all((await creating).entrants.map(cancel)));
  const view = await creating;
  const lead = view.entrants[0] as IssueView;
  progress(`Race: ${lead.title}\nIt goes on without this terminal. \`bulldog race ${lead.key}\` follows it.`);
  if (options.detach) print(options, toJson(lead, view), lead.key);
  else await followRace(client, view, options);
}

export async function race(name: string, options: CommonOptions): Promise<void> {
  const client = await connect();
  await followRace(client, await client.getRace(name), options);
}
