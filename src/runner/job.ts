// One run on this machine: checkout, the agent's session, snapshot, checks.

import { existsSync } from "node:fs";
import { findHarness } from "../drivers/harnesses.ts";
import { enterHome } from "../drivers/home/open.ts";
import { homeProfile, loginLocations } from "../drivers/home/profiles.ts";
import { loginFix } from "../drivers/home/survey.ts";
import { untilRoom } from "../host/disk.ts";
import { type Home, readState } from "../host/home.ts";
import { endTree } from "../host/processes.ts";
import { redactorFor } from "../host/secrets.ts";
import { pickVariables } from "../host/variables.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";
import type { IssueSpec, Variables } from "../protocol/issue.ts";
import { isLocal } from "../protocol/place.ts";
import type { ControlPlanePort } from "../protocol/port.ts";
import type { Proof, Receipt } from "../protocol/proof.ts";
import type { PrpCommand } from "../protocol/prp/command.ts";
import type { RunInput } from "../protocol/run-input.ts";
import { serverSecrets } from "../protocol/server-secrets.ts";
import { headline } from "../protocol/text.ts";
import { AgentRoom, type SetupRunner } from "../workspace/agent-room.ts";
import { type CheckObserver, CheckRoom } from "../workspace/check-room.ts";
import { runCommand } from "../workspace/command.ts";
import type { Site } from "../workspace/place.ts";
import { checkResult, inspect } from "../workspace/prove.ts";
import { equip } from "./assigned/equip.ts";
import type { Away } from "./away.ts";
import type { EventWriter } from "./event-writer.ts";
import { haltSessions, hostedDriver } from "./hosted.ts";
import { Liaison } from "./liaison.ts";
import { runOneShot } from "./one-shot.ts";
import { withResumeFallback } from "./resume.ts";
import { frameRun, type RunOutcome, withTimeout } from "./runtime.ts";
import { cutShort, Session, type SessionOutcome } from "./session.ts";
import { watchForStalls } from "./stall.ts";

const SET_IN_SHELL = "Set it in your shell and retry.";
/** The checks on the base would slow the harness's own start, so they wait for its first word, or else this long. */
const HEAD_START_MS = 5000;

export interface JobContext {
  home: Home;
  port: ControlPlanePort;
  input: RunInput;
  /** Set unless the server is on this machine and shares this home. */
  away?: Away;
  signal: AbortSignal;
  /** For a run that an earlier runner process left open: how its session ended, if it got that far. */
  recovered?: { outcome: SessionOutcome | null };
  /** Stores how the session ended, so that a crash from here on costs the agent no second turn. */
  checkpoint(outcome: SessionOutcome | null): Promise<void>;
  /** Says that the harness is gone, so that the run's last events need not wait for room. */
  ending(): void;
  /** Takes the run's commands, each at most once. A handler that throws rejects its command. */
  onCommand(handler: (command: PrpCommand) => Promise<void>): void;
}

function checkEvents(events: EventWriter): CheckObserver {
  let count = 0;
  const itemId = (): string => `check-${events.source.sourceInstanceId}-${count}`;
  return {
    started(command, round) {
      count += 1;
      events.emit({ eventType: "item.started", itemId: itemId(), payload: { kind: "check", command, round } });
    },
    ended: (receipt) =>
      events.emit({ eventType: "item.completed", itemId: itemId(), payload: { kind: "check", receipt } }),
  };
}

function requireVariables({ spec, variables }: Site, advice: string): void {
  const missing = [...spec.env, ...spec.secrets, ...serverSecrets(spec.agent), "PATH"].find(
    (name) => variables[name] === undefined,
  );
  if (missing) throw new BulldogError("variable_missing", `The value of ${missing} is missing. ${advice}`);
}

class Job {
  readonly #context: JobContext;
  readonly #site: Site;
  readonly #events: EventWriter;
  readonly #liaison: Liaison;
  readonly #agentRoom: AgentRoom;
  readonly #checkRoom: CheckRoom;
  /** Ends the run from within: when it is over, or when the checks show that no work could pass them. */
  readonly #stop = new AbortController();
  /** Ends the agent's part alone, when the server finds a budget spent. */
  readonly #halt = new AbortController();
  readonly #signal: AbortSignal;
  #baseline: Promise<Receipt[]> | undefined;

  constructor(context: JobContext, site: Site, events: EventWriter, signal: AbortSignal) {
    this.#context = context;
    this.#site = site;
    this.#events = events;
    this.#liaison = new Liaison(events, context.input.session.unread);
    context.onCommand(async (command) => {
      if (command.type !== "turn.stop") return this.#liaison.obey(command);
      this.#halt.abort(new BulldogError(String(command.payload.code), String(command.payload.message)));
    });
    this.#agentRoom = new AgentRoom(site);
    this.#checkRoom = new CheckRoom(site, checkEvents(events));
    this.#signal = AbortSignal.any([signal, this.#stop.signal]);
  }

  async run(): Promise<RunOutcome> {
    const { recovered, input, away } = this.#context;
    const lost = new BulldogError("runner_restarted", "The runner ended while the agent was working.");
    const outcome = recovered
      ? (recovered.outcome ?? cutShort(this.#signal.reason ?? lost))
      : await withTimeout(input.session.timeoutMs, this.#liaison, this.#signal, (signal) =>
          this.#converse(AbortSignal.any([signal, this.#halt.signal])),
        ).catch(cutShort);
    let proof: Proof | undefined;
    try {
      this.#context.ending();
      await this.#events.flush().catch(() => {});
      await this.#context.checkpoint(this.#events.redactor.value(outcome));
      if (recovered) await Promise.all([endTree(this.#site.mark), haltSessions(this.#site.home, this.#site.issueId)]);
      if (recovered && away && !input.spec.agent.hosted)
        await Promise.all([this.#agentRoom.dropIfBehind(input.head), away.chooseSandbox()]);
      await this.#prove(outcome, (latest) => {
        proof = away?.spec.sandbox === "isolated" ? { ...latest, isIsolated: true } : latest;
      });
      return { ...outcome, proof };
    } catch (error) {
      const failure = toFailure(error, "workspace_failed");
      // The agent has finished, so the run stays open and the next runner takes up the checks.
      if (failure.code === "runner_stopped") throw error;
      return failure.code === "cancelled" ? { ...outcome, proof, cancelled: true } : { ...outcome, proof, failure };
    } finally {
      this.#stop.abort();
      await this.#baseline?.catch(() => {});
    }
  }

  async #converse(signal: AbortSignal): Promise<SessionOutcome> {
    const { home, issueId, spec, variables } = this.#site;
    const { session, head, mode } = this.#context.input;
    const { away } = this.#context;
    this.#events.phase("workspace_preparing");
    // That an earlier run is over on the server is no proof that its processes have left the checkout.
    if (existsSync(home.work(issueId))) await endTree(home.mark(issueId));
    if (away) await this.#agentRoom.dropIfBehind(head);
    const harness = findHarness(spec.agent.harness);
    requireVariables(this.#site, away?.advice ?? SET_IN_SHELL);
    const isHosted = harness.loadProvider !== undefined;

    if (!isHosted) await away?.arrive(home, signal);
    const [driver, warning] = await Promise.all([
      isHosted ? hostedDriver(home, session) : mode === "native" && harness.loadDriver(),
      isHosted ? "" : this.#prepare(signal),
    ]);
    const login = pickVariables(variables, [...harness.keys, ...loginLocations(spec.agent.harness)]);
    const launch = {
      agent: spec.agent,
      // A login's tokens are added to this redactor, so it must be the one that events pass through.
      place: { ...this.#agentRoom.place, redactor: this.#events.redactor },
      login,
      workMode: spec.mode,
      permissions: spec.permissions,
    };
    if (!driver) {
      const { inHome, leave } = await enterHome(launch, home);
      const prompt = [spec.agent.instructions, spec.task, session.envelope.update].filter(Boolean).join("\n\n");
      void this.#checkBase();
      return runOneShot(spec.agent.command, inHome.place, prompt, this.#events, signal).finally(leave);
    }
    const { backend, preface } = await equip(driver, launch, this.#site, this.#events.redactor);
    const news = isHosted
      ? []
      : await untilRoom(home.root, signal, () => this.#agentRoom.absorb(this.#context.input.contributions ?? []));
    const update = [...news, session.envelope.update].filter(Boolean).join("\n\n") || null;
    const reasoning = session.envelope.update === null ? spec.reasoning : undefined;
    const brief = [...preface, session.envelope.brief + warning].join("\n\n");
    const input = { ...session, reasoning, envelope: { update, brief } };
    const { port, checkpoint } = this.#context;
    const around = { port, checkpoint, signal, events: this.#events, liaison: this.#liaison };
    const conversation = new Session(withResumeFallback(watchForStalls(backend)), input, {
      ...around,
      folders: isHosted ? undefined : this.#agentRoom.folders,
    });
    if (isHosted) return conversation.run();
    const checkBase = (): void => void this.#checkBase();
    const timer = setTimeout(checkBase, HEAD_START_MS);
    void conversation.heard.then(checkBase);
    return conversation.run().finally(() => clearTimeout(timer));
  }

  /** Checks out and sets up. Returns what the brief must add about a set-up that failed. */
  async #prepare(signal: AbortSignal): Promise<string> {
    const { home, spec } = this.#site;
    const events = this.#events;
    let warning = "";
    const setUp: SetupRunner = async ({ command }, place) => {
      events.phase("setup_running");
      const outcome = await runCommand(command, place, spec.limits.checkTimeoutMs, signal);
      events.emit({ eventType: "item.completed", itemId: "setup", payload: { kind: "setup", command, ...outcome } });
      if (outcome.status === "unavailable")
        throw new BulldogError("sandbox_unavailable", `The sandbox failed: ${outcome.output}`);
      if (outcome.status !== "passed")
        warning += `\n\nThe set-up command \`${command}\` failed before you began. It must pass too.\n\n${events.redactor.text(outcome.output)}`;
      return outcome;
    };
    await untilRoom(home.root, signal, () => this.#agentRoom.prepare(this.#context.input.head, setUp));
    return warning;
  }

  /** The checks on the base run once for an issue, beside its first turn. */
  #checkBase(): Promise<Receipt[]> {
    const { baseline, spec } = this.#context.input;
    if (baseline.length > 0) return Promise.resolve(baseline);
    this.#baseline ??= this.#checkRoom.run("base", spec.workspace.base, this.#signal);
    this.#baseline.catch((error) => this.#stop.abort(error));
    return this.#baseline;
  }

  /** Saves the work however the session ended, and checks it if the agent is finished. */
  async #prove({ result, failure, turnState }: SessionOutcome, keep: (proof: Proof) => void): Promise<void> {
    const { home, spec } = this.#site;
    const { redactor } = this.#events;
    this.#events.phase("workspace_saving");
    if (result) this.#agentRoom.forgetNews();
    const message = redactor.text(`${headline(spec.task)}\n\n${result?.summary ?? "The agent gave no report."}`);
    const saved = await untilRoom(home.root, this.#signal, () => this.#agentRoom.save(message));
    if (!saved) return;
    const [inspection] = await Promise.all([
      inspect(this.#checkRoom.store, spec, saved, redactor),
      this.#context.away?.ship(saved.commit, this.#signal),
    ]);
    keep(inspection.proof);
    const isFinished = !result || ["done", "needs_review"].includes(result.reportedWorkDisposition);
    if (failure || turnState === "cancelled" || !isFinished || spec.checks.length === 0) return;
    this.#events.phase("checks_running", { commit: saved.commit });
    const baseline = await this.#checkBase();
    const receipts = await untilRoom(home.root, this.#signal, () =>
      checkResult(this.#checkRoom, spec.workspace.base, inspection, baseline, this.#signal),
    );
    keep({ ...inspection.proof, receipts: [...baseline, ...receipts] });
  }
}

/** A harness says only that it was refused, so a login failure gains the way to log in. */
function withLoginAdvice(outcome: RunOutcome, { agent: { harness }, on }: IssueSpec): RunOutcome {
  const { failure } = outcome;
  if (failure?.code !== "provider_login" || findHarness(harness).loadProvider) return outcome;
  const where = isLocal(on) ? "" : " on the runner's host";
  const advice =
    homeProfile(harness) && !where
      ? loginFix(harness)
      : `Log in${where} with the agent's own command, or pass its key with --secret`;
  return { ...outcome, failure: { ...failure, message: `${advice}. The harness said: ${failure.message}` } };
}

export async function runJob(context: JobContext): Promise<void> {
  const { home, port, input, signal, away } = context;
  const { identity } = input.session;
  const spec = away?.spec ?? input.spec;
  const variables = (await away?.variables(signal)) ?? readState<Variables>(home.variables(identity.issueId)) ?? {};
  const redactor = redactorFor(spec, variables);
  const site = { home, issueId: identity.issueId, spec, variables, mark: home.mark(identity.issueId, identity.runId) };
  const frame = { port, identity, backendKind: spec.agent.harness, redactor, signal };
  await frameRun(frame, (events, inner) =>
    new Job(context, site, events, inner).run().then((outcome) => withLoginAdvice(outcome, spec)),
  );
}
