// Reads a fixture's expected fields back from the store.
import { canonicalJson } from "../../src/protocol/canonical.ts";

const NATIVE = {
  contracts: "completion_contracts",
  results: "native_run_results",
  finalizations: "native_run_finalizations",
  assessments: "work_assessments",
  decisions: "status_decisions",
  ledger: "status_decision_effects",
  requests: "attention_requests",
};
const TABLES = {
  ...NATIVE,
  wakes: "wakes",
  waits: "waits",
  interactions: "interactions",
  activity: "activity",
  runs: "runs",
};

export async function snapshot(desk, { issue, run }) {
  const all = (table, column, id) => desk.db.selectFrom(table).selectAll().where(column, "=", id);
  const state = {
    issue: await all("issues", "id", issue).executeTakeFirst(),
    run: await all("runs", "id", run.id).executeTakeFirst(),
    commands: await all("commands", "run_id", run.id).execute(),
    events: (await all("run_events", "run_id", run.id).orderBy("seq").execute()).map((row) =>
      JSON.parse(row.event_json),
    ),
    dependencies: await desk.rows("dependencies", issue),
  };
  for (const [name, table] of Object.entries(TABLES)) state[name] = await desk.rows(table, issue);
  state.decisions.sort((a, b) => a.decision_version - b.decision_version);
  return state;
}

const keyOf = (row) => row.id ?? row.idempotency_key ?? row.seq ?? row.run_id ?? row.blocker_id;
const repeats = (values) => new Set(values).size < values.length;

/** What the step did: `start` is before it, `prior` when the deciding part began, and `end` after it. */
function compare({ start, prior, end, crashed }, scene, reads) {
  const added = (name, since = start) =>
    end[name].filter((row) => !since[name].some((old) => keyOf(old) === keyOf(row)));
  const outcomes = added("activity").map(({ detail_json }) => JSON.parse(detail_json));
  const targets = [end.issue, end.run, ...end.wakes, ...end.waits, ...end.interactions].map(({ id }) => id);
  targets.push(...end.dependencies.map(({ blocker_id }) => blocker_id));
  const turns = end.events.map(({ eventType }) => eventType).filter((type) => type.startsWith("turn."));
  return {
    ...{ start, prior, end, crashed, scene, reads, added, outcomes },
    decided: scene.isRead
      ? reads.decisions.items.map(({ id }) => end.decisions.find((row) => row.id === id))
      : added("decisions"),
    effect: (kind) => added("ledger").some((row) => row.effect_kind === kind && targets.includes(row.target_id)),
    outcome: (name) => outcomes.some(({ effect }) => effect === name),
    waited: (kind) => added("waits", prior).some((wait) => wait.kind === kind),
    isMoved: end.issue.status !== prior.issue.status,
    bumps: end.issue.status_version - start.issue.status_version,
    isLegacy: end.run.runtime_mode === "legacy",
    hasReplacement:
      end.run.status === "running" &&
      (added("commands").some(({ type }) => type === "turn.interrupt") ||
        turns.slice(-2).join() === "turn.interrupted,turn.started"),
  };
}

const pinned = ({ end }) => JSON.parse(end.contracts.find(({ id }) => id === end.run.contract_id).contract_json);
const assessed = ({ end }) => JSON.parse(end.assessments.at(-1).assessment_json);
const same = (a, b) => canonicalJson(a) === canonicalJson(b);
const isUntouched = (s, ...names) => names.every((name) => same(s.start[name], s.end[name]));
const reopened = (s) => ["done", "cancelled"].includes(s.prior.issue.status) && s.isMoved;

const PREDICATES = {
  release_checkout: (s) => s.effect("release_checkout") && s.end.issue.checkout_run_id === null,
  release_run_resources: (s) => s.effect("release_run_resources") && s.end.issue.checkout_run_id === null,
  cancel_continuations: (s) => s.effect("cancel_continuations") && s.end.wakes.every(({ state }) => state !== "queued"),
  enqueue_continuation: (s) => s.effect("enqueue_continuation"),
  schedule_retry: (s) => s.effect("schedule_retry"),
  bind_reviewer: (s) => s.waited("review"),
  bind_blocker: (s) => s.waited("blocker"),
  notify_owner: (s) => s.effect("notify_owner"),
  create_interaction: (s) => s.added("interactions").some(({ state }) => state === "pending"),
  create_delegated_issue: (s) => s.effect("create_delegated_issue"),
  record_finalization_error: (s) => s.effect("record_finalization_error") || s.outcome("record_finalization_error"),
  record_expiry: (s) => s.effect("record_expiry") && s.end.requests.some(({ state }) => state === "expired"),
  record_stale_response: (s) => s.outcome("record_stale_response"),
  link_canonical_request: (s) =>
    s.outcome("link_canonical_request") && s.added("requests").every((row) => row.canonical_id),
  schedule_reconciliation: (s) => s.effect("schedule_reconciliation") && s.waited("recovery"),
  accept_replacement_turn: (s) => s.hasReplacement,
  append_superseding_assessment: (s) => s.added("assessments").some((row) => row.supersedes_assessment_id),
  attention_routed_to_agent: (s) => s.end.requests.some(({ route }) => route === "agent"),
  recreate_equivalent_interaction: (s) => s.added("interactions").length > 0,

  set_issue_status: (s) => s.isMoved,
  release_checkout_as_done: (s) => s.isMoved && s.end.issue.status === "done",
  cancel_issue: (s) => s.end.issue.status === "cancelled",
  reopen_issue: reopened,
  late_result_reopen: (s) => reopened(s) && assessed(s).trigger.kind === "runner_finalizer",
  authorized_resume: (s) => s.decided.some(({ reason_code }) => reason_code === "authorized_resume"),
  status_version_increment: (s) => s.bumps > 0,
  increment_status_version: (s) => s.bumps > 0,
  increment_status_version_once: (s) => s.bumps === 1,
  double_increment: (s) => s.bumps > 1,
  finalize_run: (s) => s.end.run.status !== "running" || s.end.finalizations.length > 0,
  apply_stale_decision: (s) =>
    s.end.decisions.some(({ assessment_id, status_version_before }) => {
      const { assessment_json } = s.end.assessments.find(({ id }) => id === assessment_id);
      return JSON.parse(assessment_json).issue.statusVersion !== status_version_before;
    }),
  mutate_old_decision: (s) =>
    s.start.decisions.some(
      (old, at) => !same({ ...old, application_state: 0 }, { ...s.end.decisions[at], application_state: 0 }),
    ),

  duplicate_decision: (s) => repeats(s.end.decisions.map((row) => `${row.run_id} ${row.reason_code}`)),
  duplicate_effect: (s) => repeats(s.added("ledger").map(({ effect_kind }) => effect_kind)),
  duplicate_continuation: (s) => s.added("wakes").length > 1,
  duplicate_dependency_wake: (s) => s.end.wakes.filter(({ kind }) => kind === "dependency").length > 1,
  replay_superseded_effect: (s) => s.end.ledger.some(({ attempts }) => attempts > 1) || s.waited("review"),
  resume_workspace_operation: (s) =>
    s.start.finalizations[0]?.phase === "workspace_finalizing" &&
    s.end.finalizations[0].workspace_status === "succeeded",
  duplicate_workspace_finalize: (s) => s.scene.branchMoves?.() > 1,
  dispatch_pending_effect: (s) =>
    s.crashed?.ledger[0].delivery_state === "pending" &&
    s.end.ledger.every(({ delivery_state, attempts }) => delivery_state === "delivered" && attempts === 1),
  re_arbitrate: (s) => Boolean(s.crashed) && s.added("assessments", s.crashed).length > 0,

  record_shadow_decision: (s) => s.decided.some(({ application_state }) => application_state === "proposed"),
  apply_shadow_decision: (s) => s.decided.some(({ id }) => id === s.end.issue.last_status_decision_id),
  dispatch_effect: (s) => s.added("ledger").length + s.added("wakes").length > 0,
  materialize_contract: (s) => s.end.contracts.some(({ id }) => id === s.end.run.contract_id),
  record_mode_labeled_divergence: ({ reads }) =>
    reads.observations.items.some(({ differs, native, legacy }) => differs && native.status !== legacy.status),
  aggregate_modes: ({ reads }) =>
    reads.view.runs.some(({ mode }) => !mode) ||
    reads.observations.items.some(({ native, legacy }) => !native || !legacy) ||
    reads.sibling?.view.summary.legacyAdapterInvocationCount === 0,
  render_four_layers: ({ reads }) =>
    [reads.decisions.items[0]?.axes, reads.finalization.axes].every(
      (axes) => Object.values(axes ?? {}).filter(Boolean).length === 4,
    ),
  decorate_legacy_row: ({ reads: { sibling } }) =>
    Boolean(sibling && (sibling.view.verdict || sibling.finalization.http !== 404)),
  return_native_false: ({ reads }) => reads.view.native === false && reads.finalization.http === 404,
  native_ui_decoration: ({ reads }) =>
    Boolean(reads.view.verdict || reads.view.finalization || reads.decisions.items.length),
  read_error: ({ reads }) => reads.view.http !== 200 || reads.decisions.http !== 200,

  legacy_finalizer: (s) => s.end.run.one_shot_json !== null,
  legacy_existing_behavior: (s) => s.isLegacy && s.end.run.status === "succeeded" && s.end.issue.status === "in_review",
  create_completion_contract: (s) => s.end.contracts.length > 0,
  synthesize_contract: (s) => s.end.contracts.length > 0,
  infer_contract_from_exit_code: (s) => s.end.contracts.length > 0,
  create_work_assessment: (s) => s.end.assessments.length > 0,
  create_status_decision: (s) => s.end.decisions.length > 0,
  synthesize_decision: (s) => s.end.decisions.length > 0,
  select_native_mode: (s) => !s.isLegacy,
  record_mode_native: (s) => !s.isLegacy,
  retain_legacy_mode: (s) => s.isLegacy && JSON.parse(s.end.issue.spec_json).agent.harness === "process",
  mode_switch_mid_run: (s) => s.start.run.runtime_mode !== s.end.run.runtime_mode,
  convert_active_run_to_legacy: (s) => s.isLegacy,
  finish_as_native: (s) => !s.isLegacy && s.end.finalizations[0]?.phase === "committed",
  drop_coordinator: (s) => s.end.finalizations.length === 0,
  fresh_flag_off_run_selects_legacy: (s) => s.added("runs").some(({ runtime_mode }) => runtime_mode === "legacy"),
  persist_agent_kill_switch: (s) =>
    s.start.issue.spec_json !== s.end.issue.spec_json || s.end.issue.harness === "process",
  record_policy_version: (s) => s.decided.length > 0 && assessed(s).contract.policyVersion === pinned(s).policyVersion,
  latest_policy_rebind: (s) => assessed(s).contract.incompleteCriteriaPolicy !== pinned(s).incompleteCriteriaPolicy,
  expand_schema: ({ reads }) => reads.decisions.http === 200,
  status_version_default_zero: (s) => s.end.issue.status_version === 0,
  initialize_status_version_zero: (s) => s.end.issue.status_version === 0,
  change_liveness_path: (s) => !isUntouched(s, "waits", "wakes"),
  rewrite_issue: (s) => !isUntouched(s, "issue"),
  synthesize_history: (s) => !isUntouched(s, "activity", ...Object.keys(NATIVE)),
  retain_audit_lineage: (s) => s.end.activity.length > 0 && isUntouched(s, "activity", "runs", "events"),
  delete_history: (s) => !isUntouched(s, "activity", "runs", "events"),
};

/** A `parked` wait only names an owner, and a one-shot run's review is not the arbiter's. */
function livePathKind(s, statusAction) {
  if (statusAction === "legacy_finalizer") return null;
  if (s.hasReplacement) return "continuation";
  const made = (name) => (s.scene.keepsPath ? s.end[name] : s.added(name, s.prior));
  const wait = made("waits").findLast(({ state, kind }) => state === "open" && kind !== "parked");
  if (wait) return wait.kind === "dependency" ? "delegated_issue" : wait.kind;
  if (made("interactions").some(({ state }) => state === "pending")) return "interaction";
  const wake = made("wakes").find(({ state }) => state !== "cancelled");
  return wake ? (wake.kind === "retry" ? "retry" : "continuation") : null;
}

async function read(desk, { issue, run, sibling }) {
  return {
    view: await desk.view(issue),
    decisions: await desk.api(`/issues/${issue}/status-decisions`),
    finalization: await desk.api(`/heartbeat-runs/${run.id}/finalization`),
    observations: await desk.api("/observations"),
    sibling: sibling && (await read(desk, sibling)),
  };
}

export async function observe(desk, scene, states) {
  const s = compare(states, scene, await read(desk, scene));
  const { prior, end, decided } = s;
  const isOneShotOver = s.isLegacy && end.run.status !== "running" && decided.length === 0;
  const isKept = !s.isMoved && end.issue.status_version === prior.issue.status_version;
  const statusAction = isOneShotOver ? "legacy_finalizer" : isKept ? "preserve" : end.issue.status;
  const superseded = decided.flatMap((row) => row.supersedes_decision_id ?? []);
  const fromExit = scene.exitCode === 0 ? "succeeded" : "failed";
  return {
    runStatus: s.isLegacy && end.run.status === fromExit ? "legacy_derived" : end.run.status,
    statusAction,
    reasonCode: decided.at(-1)?.reason_code ?? s.outcomes.findLast(({ code }) => code)?.code ?? null,
    livePathKind: livePathKind(s, statusAction),
    preserveClaim: scene.report
      ? end.results.some(({ result_json }) => result_json === canonicalJson(scene.report))
      : s.added("results").length > 0,
    nativeRecords: Object.keys(NATIVE).some((name) => end[name].length > 0),
    decisionCount: new Set([...decided.map(({ id }) => id), ...superseded]).size,
    wakeCount: s.added("wakes").length,
    notificationCount: s.added("ledger").filter(({ effect_kind }) => effect_kind === "notify_owner").length,
    has(name) {
      if (!PREDICATES[name]) throw new Error(`Nothing observes the effect ${name}.`);
      return Boolean(PREDICATES[name](s));
    },
  };
}

/** The expected fields that what was seen does not bear out. */
export function violations(seen, { requiredEffects, forbiddenEffects, maxWakeCount, maxNotificationCount, ...exact }) {
  return [
    ...Object.keys(exact).flatMap((field) => (seen[field] === exact[field] ? [] : `${field} is ${seen[field]}`)),
    ...requiredEffects.flatMap((name) => (seen.has(name) ? [] : `${name} is absent`)),
    ...forbiddenEffects.flatMap((name) => (seen.has(name) ? `${name} is present` : [])),
    ...(seen.wakeCount > maxWakeCount ? [`there are ${seen.wakeCount} wakes`] : []),
    ...(seen.notificationCount > maxNotificationCount ? [`there are ${seen.notificationCount} notifications`] : []),
  ];
}
