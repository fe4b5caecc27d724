// Answers what a runner on another machine asks for. Nothing here is journaled or stored.

import * as z from "zod";
import { CREDENTIAL_VARIABLES } from "../../environments/kinds.ts";
import { readState } from "../../host/home.ts";
import { AMBIENT_VARIABLES } from "../../host/variables.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import type { IssueSpec, Variables } from "../../protocol/issue.ts";
import type { LinkAnswer, LinkAsk } from "../../protocol/link.ts";
import { type Chunk, parcelRequest } from "../../protocol/parcel.ts";
import { isLaunched } from "../../protocol/place.ts";
import { parseInput } from "../../protocol/port-rules.ts";
import { isDataFault } from "../../store/faults.ts";
import { endedIssues, issueOfRun } from "../../store/fleet/remote-runs.ts";
import { toChunks } from "../../workspace/parcel.ts";
import type { Context } from "../context.ts";
import { sendParcel } from "./objects.ts";

/** An issue's captured values, less those that describe the user's machine or reach the environment. */
function valuesFor({ home }: Context, issueId: string, { on, env, secrets }: IssueSpec): Variables {
  const kept = [...AMBIENT_VARIABLES, ...CREDENTIAL_VARIABLES];
  const named = [...env, ...secrets].filter((name) => name !== "PATH" && name !== "HOME");
  const captured = (isLaunched(on) && readState<Variables>(home.variables(issueId))) || {};
  return Object.fromEntries(Object.entries(captured).filter(([name]) => named.includes(name) || !kept.includes(name)));
}

/** Lives as long as one socket. A download that the socket's end cuts short is begun again. */
export class Asks {
  readonly #context: Context;
  readonly #runnerId: string;
  readonly #downloads = new Map<string, AsyncGenerator<Chunk>>();

  constructor(context: Context, runnerId: string) {
    this.#context = context;
    this.#runnerId = runnerId;
  }

  /** An outage is told as a lost link, so that the runner asks again. */
  reply(ask: LinkAsk): Promise<LinkAnswer> {
    return this.#answer(ask).then(
      (value) => ({ n: ask.n, value }),
      (error) => ({ n: ask.n, failure: toFailure(error, isDataFault(error) ? "store_unreadable" : "link_lost") }),
    );
  }

  async #answer({ runId = "", method, params }: LinkAsk): Promise<unknown> {
    const context = this.#context;
    if (method === "ended") return endedIssues(context.db, this.#runnerId, parseInput(z.array(z.uuid()), params));
    if (method === "nextChunk") return this.#next(runId);
    const { id, spec, shelf } = await issueOfRun(context.db, { runId, runnerId: this.#runnerId });
    if (method === "variables") return context.isTeam ? null : valuesFor(context, id, spec);
    await this.#downloads.get(runId)?.return(undefined);
    this.#downloads.set(runId, toChunks(await sendParcel(context, shelf, parseInput(parcelRequest, params))));
    return this.#next(runId);
  }

  async #next(runId: string): Promise<Chunk> {
    const chunk: Chunk | undefined = (await this.#downloads.get(runId)?.next())?.value;
    if (!chunk) throw new BulldogError("link_lost", "The download was cut short.");
    if (chunk.isLast) this.#downloads.delete(runId);
    return chunk;
  }

  close(): void {
    for (const download of this.#downloads.values()) download.return(undefined).catch(() => {});
  }
}
