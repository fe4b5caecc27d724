// The table, line by line, on assessments alone.
import { describe, expect, it } from "vitest";
import { decide } from "../../src/authority/arbiter.ts";
import { assess } from "../../src/authority/assess.ts";
import { buildContract } from "../../src/authority/contract.ts";
import { weighReferences } from "../../src/authority/evidence.ts";
import { contractTerms, describeTerms } from "../../src/protocol/contract.ts";
import { CAPTIONS } from "../../src/protocol/wording.ts";
import { sampleSpec } from "../support/databases.ts";
import { proofOf, receipt, reportOf } from "../support/desk.ts";

const FINALIZER = { kind: "runner_finalizer" };
const person = (action, fields) => ({ kind: "board_user", action, ...fields });

function factsOf({ spec, run, issue, budget, ...rest } = {}) {
  return {
    issue: { id: "issue", status: "in_progress", statusVersion: 1, checkoutRunId: null, hasRun: true, ...issue },
    contract: buildContract("issue", sampleSpec(spec)),
    run: run !== null && {
      id: "run",
      turnState: "completed",
      runState: "succeeded",
      result: reportOf(),
      proof: proofOf(),
      ...run,
    },
    budget: { repairs: 2, retries: 2, yields: 10, tokens: 1000, ...budget },
    ...{ interactions: [], attention: [], blockers: [], workProducts: [], citedEvents: [], ...rest },
  };
}

const reported = (...report) => ({ result: reportOf(...report) });
const failed = (code) => ({ turnState: "failed", runState: "failed", failure: { code, message: code } });
const request = (state, route) => [{ id: "r", runId: "run", state, route, delayMs: 0, request: { question: "Why?" } }];
const verdict = (state, fields) => ({
  id: "v",
  kind: "review",
  policy: "none",
  runId: "run",
  revision: 1,
  state,
  ...fields,
});
const blocker = (status, fields) => [{ id: "b", key: "b", kind: "after", status, isRead: false, ...fields }];
const terms = (contract, fields) => ({ contract, ...fields });
const SHOWN = { id: "shown", description: "Show it", assessmentMode: "mechanical" };
const FAILING = { proof: proofOf("failed") };
const GATED = terms({ governedGates: [{ kind: "qa_review" }] });
const LATER = { kind: "interaction", interactionId: "v" };

// biome-ignore format: one case to a line
const CASES = [
  ["a retry reopens closed work", { issue: { status: "done" } }, "in_progress", "authorized_resume", "enqueue_continuation", person("retry")],
  ["a status write gets a path", {}, "blocked", "board_status_write", "bind_blocker", person("status", { status: "blocked" })],
  ["a late result revives nothing", { issue: { status: "cancelled" } }, null, "prior_status_terminal_preserved", ""],
  ["a cancel outranks a pass", { run: { cancelScope: "issue" } }, "cancelled", "cancellation_issue_authorized", "release_checkout cancel_continuations"],
  ["a run's cancel outranks a pass", { run: { cancelScope: "run" } }, null, "cancellation_run_only", "release_run_resources"],
  ["a turn's cancel keeps the run", { run: null }, null, "cancellation_turn_only", "accept_replacement_turn", person("cancel", { scope: "turn" })],
  ["a person's write outranks a pass", { run: { isOverruled: true } }, null, "arbitration_conflict_reloaded", "schedule_reconciliation"],
  ["unsaved work is not done", { run: { workspaceFailure: { message: "Full" } } }, null, "finalization_failed_claim_preserved", "record_finalization_error"],
  ["a crash is retried", { run: failed("harness_exited") }, null, "run_failed_partial_evidence_preserved", "schedule_retry"],
  ["a quota needs no retry left", { run: failed("provider_quota"), budget: { retries: 0 } }, null, "run_failed_partial_evidence_preserved", "schedule_retry"],
  ["retries run out", { run: failed("harness_exited"), budget: { retries: 0 } }, null, "prior_status_preserved_no_live_path", "record_finalization_error"],
  ["a rejected report goes to a person", { run: { rejection: { message: "Bad" } } }, null, "result_schema_rejected", "record_finalization_error"],
  ["a child's unread end holds back done", { blockers: blocker("done") }, "in_progress", "dependency_resolved", "enqueue_continuation"],
  ["nothing starts after a cancelled issue", { run: null, issue: { hasRun: false }, blockers: blocker("cancelled") }, null, "prior_status_preserved_no_live_path", "record_finalization_error", { kind: "dependency" }],
  ["an expiry wakes nobody", {}, null, "attention_budget_exhausted", "record_expiry", { kind: "monitor" }],
  ["an exhausted request goes to a person", { attention: request("exhausted", "recovery") }, null, "attention_budget_exhausted", "record_finalization_error"],
  ["a settled request continues", { attention: request("resolved", "context") }, "in_progress", "attention_resolved_from_context", "enqueue_continuation"],
  ["an expert is asked", { attention: request("routed", "agent") }, "in_progress", "attention_routed_to_agent", "create_delegated_issue enqueue_continuation"],
  ["a failed check outranks a gate", { spec: GATED, run: FAILING }, "in_progress", "completion_evidence_incomplete", "enqueue_continuation"],
  ["attempts run out", { run: FAILING, budget: { repairs: 0 } }, null, "prior_status_preserved_no_live_path", "record_finalization_error"],
  ["a refusal needs no attempt left", { interactions: [verdict("rejected")], budget: { repairs: 0 } }, "in_progress", "completion_evidence_incomplete", "enqueue_continuation", LATER],
  ["a revision that the run missed is a gap", { isContractStale: true }, "in_progress", "completion_evidence_incomplete", "enqueue_continuation"],
  ["a missing artifact is a gap", { spec: terms({ requiredArtifacts: [{ kind: "file", description: "Two", minimumCount: 2 }] }) }, "in_progress", "completion_evidence_incomplete", "enqueue_continuation"],
  ["no policy excuses a check", { spec: terms({ incompleteCriteriaPolicy: "allow_low_risk_agent_claim" }, { trust: true }), run: FAILING }, "in_progress", "completion_evidence_incomplete", "enqueue_continuation"],
  ["unread input holds back done", { unreadInput: true }, "in_progress", "live_continuation_registered", "enqueue_continuation"],
  ["a gate holds back done", { spec: GATED }, "in_review", "governed_gate_pending", "create_interaction notify_owner"],
  ["a review opens no gate", { spec: GATED, interactions: [verdict("accepted")] }, "in_review", "governed_gate_pending", "create_interaction notify_owner", LATER],
  ["a question holds finished work", { attention: request("routed", "board") }, "in_review", "attention_requires_human_authority", "create_interaction notify_owner"],
  ["a question mid-work waits", { run: reported("yielded"), attention: request("routed", "board") }, "in_progress", "attention_requires_human_authority", "create_interaction notify_owner"],
  ["require_review sends a gap to a person", { spec: terms({ incompleteCriteriaPolicy: "require_review" }), run: FAILING }, "in_review", "completion_review_required", "bind_reviewer notify_owner"],
  ["the approval of an earlier run is void", { spec: { review: true }, interactions: [verdict("accepted", { runId: "old" })] }, "in_review", "completion_review_required", "bind_reviewer notify_owner"],
  ["only the named reviewer counts", { spec: terms({ reviewer: "ada" }), interactions: [verdict("accepted", { answer: { by: "bob" } })] }, "in_review", "completion_review_required", "bind_reviewer notify_owner", LATER],
  ["approval waives the gaps shown", { spec: terms({ incompleteCriteriaPolicy: "require_review" }), run: FAILING, interactions: [verdict("accepted")] }, "done", "decision_superseded_by_new_evidence", "release_checkout", LATER],
  ["a pass is done, whatever the agent says it ran", { run: reported("done", { verification: [{ commandOrCheck: "lint", status: "failed" }] }) }, "done", "completion_contract_satisfied", "release_checkout"],
  ["a claim counts where the policy allows", { spec: terms({ criteria: [SHOWN], incompleteCriteriaPolicy: "allow_low_risk_agent_claim" }), run: reported("done", { claims: { shown: [] } }) }, "done", "completion_claim_policy_accepted", "release_checkout"],
  ["a claim does not count at high risk", { spec: terms({ criteria: [SHOWN], incompleteCriteriaPolicy: "allow_low_risk_agent_claim", risk: "high" }), run: reported("done", { claims: { shown: [] } }) }, "in_progress", "completion_evidence_incomplete", "enqueue_continuation"],
  ["a narrow blocker leaves work", { spec: terms({ criteria: [SHOWN] }), run: { ...reported("blocked", { blocker: { criterionIds: ["shown"] } }), proof: proofOf(null) } }, "in_progress", "turn_waiting_other_track_live", "enqueue_continuation"],
  ["a blocker binds an owner", { run: reported("blocked") }, "blocked", "task_wide_blocker_bound", "bind_blocker notify_owner"],
  ["an open dependency holds back done", { blockers: blocker("todo") }, "blocked", "task_wide_blocker_bound", "bind_blocker notify_owner"],
  ["a yield continues", { run: reported("yielded") }, "in_progress", "live_continuation_registered", "enqueue_continuation"],
  ["a wait for nothing is no path", { run: reported("yielded", { continuation: { kind: "response_wake" } }) }, null, "prior_status_preserved_no_live_path", "record_finalization_error"],
];

describe("the arbiter", () => {
  it.each(CASES)("%s", (...[, given, toStatus, reasonCode, effects, trigger = FINALIZER]) => {
    const decision = decide(assess(factsOf(given), trigger));
    expect({ ...decision, effects: decision.effects.map(({ kind }) => kind).join(" ") }).toMatchObject({
      toStatus,
      reasonCode,
      effects,
    });
  });

  it("has a case and a short caption for every reason", () => {
    expect([...new Set(CASES.map((each) => each[3]))].sort()).toEqual(Object.keys(CAPTIONS).sort());
    expect(Object.values(CAPTIONS).filter((caption) => caption.length > 70)).toEqual([]);
  });

  it("refuses a policy that it does not know", () => {
    const facts = factsOf();
    facts.contract.policyVersion = "status-authority-v9";
    expect(() => decide(assess(facts, FINALIZER))).toThrow(/does not know the policy/);
  });
});

describe("evidence", () => {
  const facts = factsOf({
    citedEvents: [
      { seq: 1, receipt: receipt("result", "passed") },
      { seq: 2, receipt: receipt("result", "failed") },
      { seq: 3, receipt: null },
    ],
    interactions: ["accepted", "pending", "expired"].map((state) => ({ id: state, kind: "approval", state })),
    workProducts: ["pending", "merged", "changes_requested"].map((state) => ({ id: state, state })),
  });

  it.each([
    ["accepted", ["event:1", "approval:accepted", "interaction:accepted", "work_product:merged"]],
    ["rejected", ["event:2", "approval:expired", "work_product:changes_requested"]],
    ["unverifiable", ["event:3", "work_product:pending", "attachment:merged", "it works, trust me"]],
    ["missing", ["event:4", "approval:pending", "approval:nobody", "work_product:nothing"]],
  ])("is %s, alone or beside a pass", (outcome, references) => {
    for (const each of references)
      expect([each, weighReferences(["event:1", each], facts).outcome]).toEqual([each, outcome]);
  });
});

it.each([
  [{ criteria: [SHOWN, SHOWN] }, "is there twice"],
  [{ criteria: [SHOWN], completionAuthority: "board" }, "is looser than"],
  [{ completionAuthority: "named_reviewer" }, "needs a reviewer"],
  [{ criteria: [{ id: "neat", description: "Neat" }], risk: "high" }, "only at low risk"],
])("a contract that no work could meet is refused: %j", (contract, flaw) => {
  expect(() => buildContract("issue", sampleSpec({ contract }))).toThrow(flaw);
});

it("tells the agent a person's criterion that has the id of an implied one", () => {
  const terms = contractTerms.parse({ criteria: [{ id: "objective", description: "Halve the start time" }] });
  expect(describeTerms(buildContract("issue", sampleSpec({ review: true }), terms))).toMatch(
    /:\n- objective: Halve the start time$/,
  );
});
