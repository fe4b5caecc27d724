// Payloads of the events that describe what a harness is doing.
import * as z from "zod";
import { INSIDE_WORKSPACE, name, natural, positive, sha256Ref, stableId, upTo } from "./fields.ts";

const id = stableId(160);
const prose = upTo(4000);
const maybeProse = prose.nullable();
const path = upTo(4096).regex(INSIDE_WORKSPACE).nullable();
const url = upTo(8192)
  .regex(/^https?:\/\//)
  .nullable();
const progress = z.enum(["running", "completed", "failed"]);
const cancellable = z.enum([...progress.options, "cancelled"]);
const childStatus = z.enum([...progress.options, "waiting", "interrupted", "closed"]);

export const plan = z.strictObject({
  schema: z.literal("paperclip.plan.updated.v1"),
  planId: id,
  revision: positive,
  explanation: maybeProse.optional(),
  steps: z
    .array(
      z.strictObject({ stepId: id, body: prose, status: z.enum(["pending", "in_progress", "completed", "blocked"]) }),
    )
    .max(256),
  complete: z.boolean(),
  syncStatus: z.enum(["streaming", "pending", "synchronized", "conflict", "not_applicable"]),
  documentRevision: positive.nullish(),
});
export type Plan = z.infer<typeof plan>;

export const MAX_TOOL_OUTPUT = 65_536;

export const toolExecution = z.strictObject({
  schema: z.literal("paperclip.tool.execution.v1"),
  executionId: id,
  transport: z.enum(["process", "mcp", "dynamic", "builtin"]),
  operation: z.enum(["read", "search", "list", "execute", "edit", "unknown"]),
  name: maybeProse.optional(),
  target: path.optional(),
  namespace: upTo(240).nullish(),
  readOnly: z.boolean().nullish(),
  status: z.enum([...cancellable.options, "interrupted"]),
  durationMs: natural.nullish(),
  exitCode: z.int().nullish(),
  progress: maybeProse.optional(),
  output: upTo(MAX_TOOL_OUTPUT).nullable(),
  outputBytes: natural,
  outputTruncated: z.boolean(),
  outputDigest: sha256Ref.nullable(),
});
export type ToolExecution = z.infer<typeof toolExecution>;

export const research = z.strictObject({
  schema: z.literal("paperclip.research.v1"),
  researchId: id,
  action: z.enum(["search", "open_page", "find_in_page", "other"]),
  status: cancellable,
  query: maybeProse.optional(),
  url: url.optional(),
  pattern: maybeProse.optional(),
  sources: z.array(z.strictObject({ sourceId: id, title: prose, url, snippet: maybeProse })).max(64),
});

export const delegation = z.strictObject({
  schema: z.literal("paperclip.delegation.v1"),
  delegationId: id,
  action: z.enum(["spawn", "message", "resume", "wait", "close"]),
  status: childStatus,
  children: z
    .array(
      z.strictObject({
        childId: id,
        role: upTo(160).nullable(),
        model: upTo(240).nullable(),
        status: childStatus,
        summary: maybeProse,
        activitySummary: maybeProse,
      }),
    )
    .max(64),
});

export const modelRoute = z.strictObject({
  schema: z.literal("paperclip.model.route_changed.v1"),
  routeId: id,
  provider: name(160),
  requestedModel: name(240),
  fromModel: upTo(240).nullable(),
  effectiveModel: name(240),
  reason: prose,
});

export const modelVerification = z.strictObject({
  schema: z.literal("paperclip.model.verification.v1"),
  verificationId: id,
  status: progress,
  classes: z.array(upTo(160)).max(32),
  buffering: z.boolean(),
  summary: maybeProse,
});

export const contextCompacted = z.strictObject({
  schema: z.literal("paperclip.context.compacted.v1"),
  compactionId: id,
  reason: z.enum(["context_window", "manual", "provider", "unknown"]),
  preTokens: natural.nullable(),
  postTokens: natural.nullable(),
  sameSession: z.boolean(),
});

const artifact = { artifactId: id, reference: path, mediaType: upTo(160).nullable() };

export const artifactViewed = z.strictObject({
  schema: z.literal("paperclip.artifact.viewed.v1"),
  ...artifact,
  title: maybeProse,
});

export const artifactGenerated = z.strictObject({
  schema: z.literal("paperclip.artifact.generated.v1"),
  ...artifact,
  status: progress,
  registered: z.boolean(),
  transparentBackground: z.boolean().nullish(),
  failure: maybeProse,
});

export const reviewMode = z.strictObject({
  schema: z.literal("paperclip.review.mode_changed.v1"),
  reviewId: id,
  state: z.enum(["entered", "exited"]),
  scope: maybeProse,
});

export const hook = z.strictObject({
  schema: z.literal("paperclip.hook.v1"),
  hookId: id,
  event: name(160),
  scope: name(160),
  status: cancellable,
  blocking: z.boolean(),
  durationMs: natural.nullable(),
  summary: maybeProse,
});

export const memoryCitation = z.strictObject({
  schema: z.literal("paperclip.memory.citation.v1"),
  citationId: id,
  messageItemId: id,
  label: prose,
  available: z.boolean(),
  reference: upTo(4096).nullable(),
});

export const safetyReview = z.strictObject({
  schema: z.literal("paperclip.safety.review.v1"),
  reviewId: id,
  targetExecutionId: id.nullable(),
  status: progress,
  decision: z.enum(["pending", "allowed", "denied", "user_required", "unknown"]),
  summary: maybeProse,
});

export const terminalInput = z.strictObject({
  schema: z.literal("paperclip.terminal.input_sent.v1"),
  executionId: id,
  origin: z.enum(["agent", "user", "system"]),
  inputClass: z.enum(["text", "control", "eof"]),
  byteCount: natural,
});

export const wait = z.strictObject({
  schema: z.literal("paperclip.wait.v1"),
  waitId: id,
  reason: z.enum(["timer", "provider", "rate_limit", "unknown"]),
  status: z.enum(["running", "completed", "interrupted", "cancelled"]),
  plannedDurationMs: natural.nullable(),
  elapsedDurationMs: natural.nullable(),
});

export const providerNotice = z.strictObject({
  schema: z.literal("paperclip.provider.notice.v1"),
  noticeId: id,
  severity: z.enum(["info", "warning", "error"]),
  category: name(160),
  scope: z.enum(["turn", "session", "environment", "account"]),
  recoverable: z.boolean(),
  userActionable: z.boolean(),
  summary: prose,
});

const filePath = name(1024).regex(INSIDE_WORKSPACE);
const source = z.enum(["harness_reported", "runner_verified"]);
const lineCounts = { additions: natural.nullable(), deletions: natural.nullable() };

export const workspaceDiff = z.strictObject({
  schema: z.literal("paperclip.workspace.diff.v1"),
  changeSetId: name(200),
  revision: positive,
  source,
  complete: z.boolean(),
  files: z
    .array(
      z.strictObject({
        path: filePath,
        operation: z.enum(["create", "modify", "delete", "rename", "mode_change"]),
        previousPath: filePath.nullable(),
        ...lineCounts,
        binary: z.boolean(),
        diff: upTo(262_144).nullable(),
      }),
    )
    .max(2000),
  totals: z.strictObject({ files: natural, ...lineCounts }),
  patchArtifactRef: upTo(2048).nullable(),
});

export const fileReference = z.strictObject({
  schema: z.literal("paperclip.workspace.file_reference.v1"),
  referenceId: name(240),
  source,
  path: filePath,
  displayName: name(255),
  mediaType: upTo(160).nullable(),
  presentation: z.enum(["document", "code", "image", "generic"]),
  line: positive.nullable(),
  preview: upTo(262_144).nullable(),
  previewTruncated: z.boolean(),
  contentDigest: sha256Ref.nullable(),
});
