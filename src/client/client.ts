import type { Action, ActionRequest } from "../protocol/actions.ts";
import type { EventPage, Launched, LaunchRequest, ScenarioOutcome } from "../protocol/console.ts";
import type { Contract, ContractTerms } from "../protocol/contract.ts";
import type { ActivityEntry, AttentionView, DecisionView, Observation, Page } from "../protocol/decisions.ts";
import type { NewIssue } from "../protocol/issue.ts";
import type { Chunk, Holdings, ParcelRequest } from "../protocol/parcel.ts";
import type {
  AnswerRequest,
  DocumentView,
  InputReceipt,
  InterruptRequest,
  Notes,
  RequestView,
  SayRequest,
} from "../protocol/people.ts";
import type { StoredEvent } from "../protocol/prp/event.ts";
import type { NewRace, RaceView } from "../protocol/race.ts";
import type { IssueRow, IssueView, MergeOutcome, RunView } from "../protocol/views.ts";
import type { Message } from "./connection.ts";
import { OperationsClient } from "./operations.ts";

export type IssueUpdate =
  | { type: "events"; events: StoredEvent[]; cursor: string }
  | { type: "issue"; issue: IssueView }
  /** The stream was cut. It resumes by itself, with no gap or repeat. */
  | { type: "disconnected" }
  /** The server is being stopped on purpose. */
  | { type: "stopping" };

export type ListUpdate = { type: "issues"; issues: IssueRow[] } | { type: "disconnected" };

export interface FollowOptions {
  /** The `cursor` of the last update seen. Without it, the stream starts at the issue's first event. */
  after?: string;
  signal?: AbortSignal;
}

function toUpdate({ event, id = "", data }: Message): IssueUpdate[] {
  if (event === "events") return [{ type: event, events: JSON.parse(data), cursor: id }];
  if (event === "issue") return [{ type: event, issue: JSON.parse(data) }];
  return event === "stopping" || event === "disconnected" ? [{ type: event }] : [];
}

type Paging = { limit?: number; offset?: number; runId?: string };

const toQuery = (filter: object): string =>
  `?${new URLSearchParams(Object.entries(filter).filter(([, value]) => value !== undefined))}`;
const issuePath = (name: string): string => `/issues/${encodeURIComponent(name)}`;

/** A typed client for Bulldog's HTTP API. An issue is named by its id or key. Failures are `BulldogError`s. */
export class BulldogClient extends OperationsClient {
  createIssue(issue: NewIssue): Promise<IssueView> {
    return issue.idempotencyKey ? this.persistently("/issues", issue) : this.json("/issues", issue);
  }

  createRace(race: NewRace): Promise<RaceView> {
    return this.json("/races", race);
  }

  /** The race that an issue is in. */
  getRace(name: string): Promise<RaceView> {
    return this.json(`${issuePath(name)}/race`);
  }

  listIssues({ limit = 100, offset = 0 }: { limit?: number; offset?: number } = {}): Promise<IssueRow[]> {
    return this.json(`/issues?limit=${limit}&offset=${offset}`);
  }

  getIssue(name: string): Promise<IssueView> {
    return this.json(issuePath(name));
  }

  act(name: string, action: Action, request: ActionRequest = {}): Promise<IssueView> {
    return this.json(`${issuePath(name)}/${action}`, request);
  }

  /** Steers the agent's turn if its harness can take that, and else queues the text. The receipt says which. */
  say(name: string, request: SayRequest): Promise<InputReceipt> {
    return this.json(`${issuePath(name)}/say`, request);
  }

  interrupt(name: string, request: InterruptRequest = {}): Promise<InputReceipt> {
    return this.json(`${issuePath(name)}/interrupt`, request);
  }

  /** The questions and permission requests that wait for a person, oldest first. */
  requests(name: string): Promise<RequestView[]> {
    return this.json(`${issuePath(name)}/requests`);
  }

  answer(name: string, request: AnswerRequest): Promise<InputReceipt> {
    return this.json(`${issuePath(name)}/answer`, request);
  }

  notes(name: string): Promise<Notes> {
    return this.json(`${issuePath(name)}/notes`);
  }

  document(name: string, key: string): Promise<DocumentView> {
    return this.json(`${issuePath(name)}/document?key=${encodeURIComponent(key)}`);
  }

  deliverable(name: string, id: string): Promise<AsyncIterable<Uint8Array>> {
    return this.request(`${issuePath(name)}/deliverable?deliverableId=${encodeURIComponent(id)}`);
  }

  getContract(name: string): Promise<Contract> {
    return this.json(`${issuePath(name)}/completion-contracts/current`);
  }

  reviseContract(name: string, terms: Partial<ContractTerms>): Promise<Contract> {
    return this.json(`${issuePath(name)}/completion-contracts`, terms);
  }

  /** Newest first. */
  listDecisions(name: string, filter: Paging & { includeSuperseded?: boolean } = {}): Promise<Page<DecisionView>> {
    return this.json(`${issuePath(name)}/status-decisions${toQuery(filter)}`);
  }

  listRequests(name: string, filter: Paging = {}): Promise<Page<AttentionView>> {
    return this.json(`${issuePath(name)}/attention-requests${toQuery(filter)}`);
  }

  listActivity(name: string, filter: { after?: number; limit?: number } = {}): Promise<Page<ActivityEntry>> {
    return this.json(`${issuePath(name)}/activity${toQuery(filter)}`);
  }

  listObservations(filter: Paging = {}): Promise<Page<Observation>> {
    return this.json(`/observations${toQuery(filter)}`);
  }

  diff(name: string): Promise<AsyncIterable<Uint8Array>> {
    return this.request(`${issuePath(name)}/diff`);
  }

  /** The commits of a repository that a team server already has. */
  listObjects(storeId: string): Promise<Holdings> {
    return this.persistently(`/objects${toQuery({ storeId })}`);
  }

  async putChunk(storeId: string, chunk: Chunk): Promise<void> {
    await this.persistently("/objects", { storeId, chunk });
  }

  getParcel(name: string, request: ParcelRequest): Promise<AsyncIterable<Uint8Array>> {
    return this.request(`${issuePath(name)}/objects`, request);
  }

  getRun(id: string): Promise<RunView> {
    return this.json(`/heartbeat-runs/${encodeURIComponent(id)}`);
  }

  /** The events that a run has so far, a page at a time. */
  async *runEvents(id: string): AsyncGenerator<StoredEvent[]> {
    const { issueId, number } = await this.getRun(id);
    for await (const update of this.follow(issueId, { after: `${number}:0` })) {
      if (update.type === "issue" || (update.type === "events" && !update.cursor.startsWith(`${number}:`))) return;
      if (update.type === "events") yield update.events;
    }
  }

  /** Follows an issue until the caller stops. Its first `issue` update comes once the stored events are through. */
  async *follow(name: string, { after = "1:0", signal }: FollowOptions = {}): AsyncGenerator<IssueUpdate> {
    let cursor = after;
    for await (const message of this.listen(() => `${issuePath(name)}/stream?after=${cursor}`, signal)) {
      for (const update of toUpdate(message)) {
        if (update.type === "events") cursor = update.cursor;
        yield update;
      }
    }
  }

  /** Follows the list of issues: every row from the newest, then each that changes. After a cut, all come again. */
  async *followIssues({ signal }: Pick<FollowOptions, "signal"> = {}): AsyncGenerator<ListUpdate> {
    for await (const { event, data } of this.listen(() => "/issue-stream", signal)) {
      if (event === "issues") yield { type: event, issues: JSON.parse(data) };
      else if (event === "disconnected") yield { type: event };
    }
  }

  /** An issue's latest events, or those before a page's `earlier`. */
  eventPage(name: string, before?: string): Promise<EventPage> {
    return this.json(`${issuePath(name)}/events${before ? `?before=${before}` : ""}`);
  }

  /** Makes an issue as `bulldog run` does, or a chat if no repository is given. */
  launch(request: LaunchRequest): Promise<Launched> {
    return this.json("/launches", request);
  }

  launchDemo(): Promise<Launched> {
    return this.json("/launches/demo", {});
  }

  listScenarios(): Promise<Pick<ScenarioOutcome, "name" | "about">[]> {
    return this.json("/scenarios");
  }

  playScenario(name: string): Promise<ScenarioOutcome> {
    return this.json("/scenarios", { name });
  }

  /** Starts an issue again with fresh keys and variables, which one that has ended no longer holds. */
  relaunch(name: string, message?: string): Promise<IssueView> {
    return this.json(`${issuePath(name)}/relaunch`, { message });
  }

  merge(name: string, options: { force?: boolean } = {}): Promise<MergeOutcome> {
    return this.json(`${issuePath(name)}/merge`, options);
  }
}
