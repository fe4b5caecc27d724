// Turns a fixture's `given` into real rows and calls. A scene returns the issue, and the step that is under test.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { leaseFinalization } from "../../src/store/decisions/finalizations.ts";
import { addDependencies } from "../../src/store/issues/dependencies.ts";
import { writeDocument } from "../../src/store/issues/notes.ts";
import { closePaths, openWait } from "../../src/store/issues/waits.ts";
import { ownedBy } from "../../src/store/rows.ts";
import { asks, completionOf, HOUR, proofOf, reportOf } from "../support/desk.ts";

const ONE_SHOT = { agent: { harness: "process", command: ["true"] } };
const mechanical = (id) => ({ id, description: `Show ${id}`, assessmentMode: "mechanical" });
const CITED = { contract: { criteria: [mechanical("proof")] } };
const UNPROVED = { ...CITED, checks: [] };
const TASTE = asks("subjective_decision", "Blue or green?", { dedupeKey: "colour" });
const FLAKY = asks("retry", "The mirror is down", { action: "fetch", idempotent: true });
const FAULTS = {
  continuation_insert_failure: "wakes",
  reviewer_insert_failure: "waits",
  blocker_insert_failure: "waits",
};

const ending = ({ turnTerminalState: turn, runTerminalState: run }) => ({ turn, run });

/** The step is a run's report and its finalization. `fields` may be worked out from the run. */
const reports =
  (spec = {}, fields = {}, { before, extra } = {}) =>
  async (desk, given) => {
    const issue = await desk.issue(spec);
    await before?.(desk, issue);
    const run = await desk.start();
    const report = reportOf(
      given.reportedWorkDisposition,
      typeof fields === "function" ? await fields(desk, run) : fields,
    );
    const completion = completionOf(report, { ...ending(given), ...extra });
    const mend = FAULTS[given.fault] && (await desk.refuse("INSERT", FAULTS[given.fault]));
    return { issue, run, report, completion, mend, step: () => desk.complete(run, completion) };
  };

const cite = async (desk, run) => ({ claims: { proof: [await desk.check(run)] } });
const pass = reports(CITED, cite);
const gap = reports(UNPROVED, { claims: { proof: [] } }, { extra: { proof: proofOf(null) } });
const requests = (attentionRequests, options) => reports({}, { attentionRequests }, options);

/** Takes a scene's own step as set-up, or changes what it does. */
const andThen = (scene, next) => async (desk, given) => {
  const made = await scene(desk, given);
  return { ...made, ...(await next(desk, made, given)) };
};
const observed = (scene) => andThen(scene, async (desk) => void (await desk.api("/settings", { observe: true })));

/** The step comes after a first run has been decided. */
const later = (spec, report, makeStep) => async (desk, given) => {
  const issue = await desk.issue(spec);
  const played = await desk.play(report);
  return { issue, run: played.run, report: given.reportedWorkDisposition && report, ...(await makeStep(desk, played)) };
};

const cancels = (scope) => async (desk, given) => {
  const [issue, run] = [await desk.issue(), await desk.start()];
  const step = async () => {
    await desk.act(issue, "cancel", { scope });
    if (given.runTerminalState !== "active") await desk.complete(run, completionOf(null, ending(given)));
  };
  return { issue, run, step };
};

const races = andThen(pass, (desk, { issue, run, completion }, given) => ({
  async step(markPrior) {
    await desk.call(run, "completeRun", completion);
    await desk.race(run, async () => {
      await desk.act(issue, "status", { status: given.priorIssueStatus });
      await markPrior();
    });
  },
}));

async function oneShot(desk, output = "All good.") {
  const [issue, run] = [await desk.issue(ONE_SHOT), await desk.start()];
  await desk.emit(run, { eventType: "item.delta", itemId: "output", payload: { text: output } });
  return { issue, run, exitCode: 0, step: () => desk.complete(run, completionOf(null)) };
}

/** No schema before this one was ever released, so the upgrade is a reopening of a store with no native history. */
async function upgrade(desk, { priorIssueStatus: status }) {
  const { run } = await oneShot(desk);
  const issue = await desk.issue(ONE_SHOT);
  if (status === "in_review") {
    await desk.db.updateTable("issues").set({ status }).where("id", "=", issue).execute();
    await closePaths(desk.db, issue);
    await openWait(desk.db, ownedBy({ ...run, issue_id: issue }), "review", { owner: "you", reason: "one_shot" });
  }
  return { issue, run, keepsPath: status === "in_review", step: () => desk.restart().then(() => desk.reconcile()) };
}

/** The run's commit has to reach a real repository, and the server dies once it has claimed that step. */
async function crashBeforeDelivery(desk, given) {
  const [repository, store] = [join(desk.home.root, "repo"), desk.home.store("00")];
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@localhost", ...args], { encoding: "utf8" }).trim();
  git("init", "--quiet", repository);
  git("-C", repository, "commit", "--quiet", "--allow-empty", "--message=Base");
  git("clone", "--quiet", "--bare", repository, store);
  const base = git("-C", store, "rev-parse", "HEAD");
  const commit = git("-C", store, "commit-tree", "HEAD^{tree}", "-p", base, "-m", "Work");
  git("-C", store, "update-ref", "refs/heads/work", commit);
  const spec = { ...CITED, workspace: { repository, subfolder: "", storeId: "00", base } };
  const made = await reports(spec, cite, { extra: { proof: proofOf("passed", { commit }) } })(desk, given);
  await desk.call(made.run, "completeRun", made.completion);
  await leaseFinalization(desk.db, made.run.id, "a server that died");
  const { key } = await desk.view(made.issue);
  return {
    ...made,
    branchMoves: () => git("-C", repository, "reflog", `bulldog/${key}`).split("\n").length,
    async step() {
      await desk.restart();
      desk.advance(HOUR);
      await made.step();
    },
  };
}

export const SCENES = {
  mechanically_satisfied: pass,
  identical_result_before_ack: andThen(pass, (desk, { run, completion, step }) => ({
    step: () => desk.call(run, "completeRun", completion).then(step),
  })),
  result_preserved: crashBeforeDelivery,
  low_risk_policy_claim: reports({ checks: [], trust: true }, { claims: { objective: [] } }),
  missing_required_test: gap,
  valid_continuation: reports(),
  no_durable_continuation: reports(
    {},
    {},
    {
      async before(desk) {
        for (let yields = 0; yields < 10; yields += 1) await desk.play(reportOf("yielded"));
      },
    },
  ),
  decision_committed_delivery_pending: andThen(reports(), async (desk, { step }) => {
    const mend = await desk.refuse("UPDATE", "status_decision_effects");
    return {
      async step(_, markCrash) {
        await step();
        await markCrash();
        await mend();
        await desk.restart();
        await desk.reconcile();
      },
    };
  }),
  named_reviewer_required: reports({ contract: { reviewer: "ada" } }),
  review_required: reports({ review: true }),
  governed_gate_pending: reports(
    { contract: { governedGates: [{ kind: "approval" }] } },
    { attentionRequests: [asks("domain_expertise", "Ship it?", { action: "approval", requiredAuthority: "none" })] },
  ),
  safe_partial_parse: async (desk) => {
    const [issue, run, report] = [await desk.issue(), await desk.start(), reportOf()];
    const completion = completionOf(report, { run: "sideways" });
    return { issue, run, report, step: () => desk.complete(run, completion) };
  },
  alternate_track_runnable: reports(
    { checks: [], contract: { criteria: [mechanical("api"), mechanical("docs")] } },
    { blocker: { criterionIds: ["api"] } },
  ),
  task_wide_owner_action_bound: reports(
    { checks: [], contract: { criteria: [mechanical("api"), mechanical("docs")] } },
    { blocker: { criterionIds: ["api", "docs"] } },
  ),
  context_answer_current: reports({}, async (desk, run) => {
    await writeDocument(desk.db, run, { key: "faq", title: "FAQ", body: "## Which port do we use?\n8080." });
    return { attentionRequests: [asks("context_lookup", "which port do we use")] };
  }),
  ordinary_domain_expertise: requests(
    [asks("domain_expertise", "Which Postgres index fits?", { target: { ownerClass: "board_user" } })],
    {
      before: (desk) =>
        desk.api("/agents", { name: "dba", agent: { harness: "acp", command: ["dba"] }, expertise: ["postgres"] }),
    },
  ),
  intentional_human_judgment: requests([TASTE]),
  equivalent_attention_family: requests(
    [TASTE, { ...TASTE, dedupeKey: "fresh" }, { ...TASTE, dedupeKey: "fresher", summary: "BLUE,  or green" }],
    {
      async before(desk, issue) {
        await desk.play(reportOf("yielded", { attentionRequests: [TASTE] }));
        await desk.act(issue, "retry");
      },
    },
  ),
  transient_retry_then_success: requests([FLAKY]),
  resolver_budget_exhausted: requests([FLAKY], {
    async before(desk) {
      for (let retries = 0; retries < 2; retries += 1) {
        await desk.play(reportOf("yielded", { attentionRequests: [FLAKY] }));
        desk.advance(120_000);
      }
    },
  }),
  cross_company_target: reports({}, async ({ db }) => {
    await db.insertInto("companies").values({ id: "other", name: "other", created_at: "" }).execute();
    await db.insertInto("agents").values({ id: "spy", company_id: "other", spec_json: "{}", created_at: "" }).execute();
    return {
      attentionRequests: [asks("domain_expertise", "Help", { target: { ownerClass: "agent", agentId: "spy" } })],
    };
  }),
  response_after_supersession: later(
    {},
    reportOf("needs_review", { attentionRequests: [TASTE] }),
    async (desk, { id, path }) => {
      await desk.act(id, "completion-contracts", { incompleteCriteriaPolicy: "require_review" });
      return { step: () => desk.answer(path.id, "Blue").catch(() => {}) };
    },
  ),
  interaction_expired: later({}, reportOf("needs_review", { attentionRequests: [TASTE] }), (desk) => {
    desk.advance(25 * HOUR);
    return { step: () => desk.reconcile() };
  }),
  partial_evidence_persisted: reports({}, {}, { extra: { failure: { code: "harness_exited", message: "It died." } } }),
  claim_before_workspace_failure: reports(
    {},
    {},
    {
      extra: { proof: undefined, failure: { code: "workspace_failed", message: "The disk is gone." } },
    },
  ),
  turn_scope: cancels("turn"),
  run_scope: cancels("run"),
  issue_scope_authorized: cancels("issue"),
  replacement_turn_accepted: async (desk) => {
    const [issue, run] = [await desk.issue(), await desk.start()];
    await desk.emit(run, { eventType: "turn.started", turnId: "turn-1", payload: {} });
    let turn = 1;
    const step = async () => {
      await desk.emit(run, { eventType: "turn.interrupted", turnId: `turn-${turn}`, payload: {} });
      turn += 1;
      await desk.emit(run, { eventType: "turn.started", turnId: `turn-${turn}`, payload: {} });
      await desk.reconcile();
    };
    return { issue, run, step };
  },
  new_evidence_satisfies_contract: later({ review: true }, reportOf(), (desk, { id }) => ({
    step: () => desk.act(id, "approve"),
  })),
  dependency_now_done: async (desk) => {
    const [issue, run, report] = [await desk.issue(), await desk.start(), reportOf("blocked")];
    const [blocker, blockerRun] = [await desk.issue(), await desk.start()];
    await addDependencies(desk.db, ownedBy(run), [blocker], "after");
    await desk.complete(run, completionOf(report));
    return { issue, run, report, step: () => desk.complete(blockerRun, completionOf(reportOf())) };
  },
  explicit_resume_capability: later({}, reportOf(), (desk, { id }) => ({ step: () => desk.act(id, "retry") })),
  reused_id_changed_material: andThen(pass, (desk, { run, report, completion }) => ({
    async step() {
      await desk.call(run, "completeRun", completion);
      await desk.complete(run, { ...completion, result: { ...report, summary: "Something else." } });
    },
  })),
  board_cancelled_before_cas: races,
  authorized_writer_incremented_version: races,
  new_policy_requires_review: andThen(gap, async (desk, { issue, step }) => {
    await step();
    await desk.act(issue, "completion-contracts", { ...CITED.contract, incompleteCriteriaPolicy: "require_review" });
    return { step: () => desk.act(issue, "reassess") };
  }),
  legacy_exit_zero: (desk) => oneShot(desk),
  native_field_only_in_result_json: (desk) =>
    oneShot(
      desk,
      JSON.stringify({ nativeFinalization: { schema: "paperclip.native-finalization.v1" }, ...reportOf() }),
    ),
  no_native_rows: andThen(
    (desk) => oneShot(desk),
    (desk, { issue, step }) => ({ step: () => step().then(() => desk.view(issue)) }),
  ),
  mixed_ledger: andThen(pass, async (desk, { issue, step }) => {
    await step();
    const sibling = await oneShot(desk);
    await sibling.step();
    return { sibling, isRead: true, step: () => desk.view(issue) };
  }),
  shadow_application_disabled: observed(pass),
  shadow_compute: observed(pass),
  classified_native_legacy_divergence: observed(gap),
  allowlisted_company_adapter_policy: reports({ agent: { name: "canary", harness: "acp", command: ["agent"] } }),
  cohort_policy_pinned: andThen(pass, async (desk, { issue }) => {
    await desk.act(issue, "completion-contracts", { ...CITED.contract, incompleteCriteriaPolicy: "require_review" });
  }),
  kill_switch_during_active_native_run: andThen(
    reports({ agent: { harness: "acp", command: ["agent"], oneShot: ["true"] } }),
    async (desk, { step }) => {
      await desk.api("/settings", { native: false });
      return { step: () => step().then(() => desk.start()) };
    },
  ),
  authorized_status_write: andThen(
    (desk) => oneShot(desk),
    async (desk, { issue }) => {
      await desk.act(issue, "status", { status: "todo" });
      return { step: () => desk.act(issue, "status", { status: "in_review" }) };
    },
  ),
  production_shaped_upgrade: upgrade,
  preexisting_open_issue: upgrade,
  no_reviewed_adapter_contract_migration: async (desk) => {
    await desk.api("/settings", { native: false });
    const made = await oneShot(desk);
    await made.step();
    await desk.act(made.issue, "approve");
    return { ...made, step: () => desk.api("/settings", { native: true }).then(() => desk.reconcile()) };
  },
};
