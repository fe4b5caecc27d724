// `paperclip_finish` and `paperclip_block`: the model gives a summary, and Bulldog fills in the rest.
import * as z from "zod";
import { attentionHints, capability } from "../protocol/attention.ts";
import { canonicalJson } from "../protocol/canonical.ts";
import { type RunResult, runResult } from "../protocol/prp/result.ts";
import type { SessionInput } from "../protocol/run-input.ts";
import { clip } from "../protocol/text.ts";
import type { ToolResult } from "../protocol/tools.ts";
import type { Tool } from "./tool-bridge.ts";

export type Continuation = NonNullable<ToolResult["continuation"]>;

const MAX_REPORT_CHARACTERS = 256_000;

const ALIASES: Record<string, string> = {
  completed: "done",
  complete: "done",
  pass: "passed",
  fail: "failed",
  skipped: "not_run",
};

const alias = <T extends z.ZodType>(schema: T): z.ZodType<z.infer<T>> =>
  z.preprocess((value) => (typeof value === "string" ? (ALIASES[value] ?? value) : value), schema);

const summary = z.string().trim().min(1).describe("What you did or found, for the user to read.");

const finishInput = z.looseObject({
  summary,
  reportedWorkDisposition: alias(z.enum(["done", "needs_review", "yielded"]))
    .optional()
    .describe("done by default; needs_review if a person must judge the work; yielded to go on in a new run."),
  verification: z
    .array(
      z.preprocess(
        (entry) => ({ commandOrCheck: (entry as { command?: unknown } | null)?.command, ...(entry as object) }),
        z.looseObject({ commandOrCheck: z.string(), status: alias(z.enum(["passed", "failed", "not_run"])) }),
      ),
    )
    .optional()
    .describe("Checks that you ran yourself."),
  attentionRequests: z
    .array(z.looseObject({ summary: z.string(), requestedCapability: capability.optional() }))
    .optional()
    .describe("Help that you need."),
});

const blockInput = z.looseObject({
  summary,
  blocker: z
    .looseObject({ unblockAction: z.string().describe("What a person must do so that you can go on.") })
    .optional(),
});

function complete(
  given: Record<string, unknown> & { summary: string },
  contract: SessionInput["contract"],
  awaited?: Continuation,
): RunResult {
  const disposition = given.reportedWorkDisposition ?? (awaited ? "yielded" : "done");
  const isFinished = disposition === "done" || disposition === "needs_review";
  const status = isFinished ? "satisfied" : "unknown";
  const next = { kind: "same_agent", summary: clip(given.summary, 2000), idempotencyKey: "continue", ...awaited };
  // A request that the server would refuse is refused here, while the agent can still correct it.
  attentionHints.parse(given.attentionRequests ?? []);
  return runResult.parse({
    evidence: [],
    verification: [],
    attentionRequests: [],
    artifacts: [],
    ...given,
    schema: "paperclip.run_result.v1",
    reportedWorkDisposition: disposition,
    summary: clip(given.summary, 12_000),
    completionClaim: {
      objectiveSatisfied: isFinished,
      criteria: contract.criterionIds.map((criterionId) => ({ criterionId, status, evidenceRefs: [] })),
      remainingWork: [],
      ...(given.completionClaim as object | undefined),
      contractRevision: contract.revision,
    },
    ...(disposition === "yielded" && { continuation: { ...next, ...(given.continuation as object | undefined) } }),
  });
}

/** The report of a run that ends in order to wait. */
export function yieldTo(awaited: Continuation, contract: SessionInput["contract"]): RunResult {
  return complete({ reportedWorkDisposition: "yielded", summary: awaited.summary }, contract, awaited);
}

/** `report` receives each well-formed result, and returns the words that the model gets back. */
export function reportTools(
  contract: SessionInput["contract"],
  report: (result: RunResult) => string,
  awaited: () => Continuation | undefined,
): Tool[] {
  const submit = (given: Parameters<typeof complete>[0]): string => {
    if (canonicalJson(given, 8).length > MAX_REPORT_CHARACTERS)
      throw new Error(`A report may have ${MAX_REPORT_CHARACTERS} characters at most.`);
    return report(complete(given, contract, awaited()));
  };
  return [
    {
      name: "paperclip_finish",
      description: "Report that your work on the task is over. Call it once, then end your turn.",
      input: finishInput,
      call: (input) => submit(finishInput.parse(input)),
    },
    {
      name: "paperclip_block",
      description: "Report that you cannot go on until a person acts. Call it once, then end your turn.",
      input: blockInput,
      call(input) {
        const given = blockInput.parse(input);
        const usual = {
          reasonCode: "needs_person",
          owner: { kind: "user", name: "you" },
          unblockAction: given.summary,
          scope: "task_wide",
        };
        return submit({ ...given, reportedWorkDisposition: "blocked", blocker: { ...usual, ...given.blocker } });
      },
    },
  ];
}
