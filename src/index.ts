export { createAcpBackend } from "./drivers/acp/backend.ts";
export { createCodexBackend } from "./drivers/codex/backend.ts";
export type { Driver, HarnessLaunch } from "./drivers/harnesses.ts";
export { type Child, launch, type Place } from "./host/launch.ts";
export { createServerAdapter } from "./paperclip/adapter.ts";
export type * from "./protocol/backend.ts";
export { canonicalJson, digest } from "./protocol/canonical.ts";
export type { EventDraft } from "./protocol/draft.ts";
export { BulldogError, type Failure } from "./protocol/errors.ts";
export type {
  AppendReceipt,
  CompleteRunInput,
  ControlPlanePort,
  OpenRunInput,
  ReplayEventsInput,
  ReplayPage,
} from "./protocol/port.ts";
export * from "./protocol/prp/command.ts";
export * from "./protocol/prp/event.ts";
export * from "./protocol/prp/fixture.ts";
export * from "./protocol/prp/request.ts";
export * from "./protocol/prp/result.ts";
export * from "./protocol/prp/usage.ts";
export * from "./protocol/reducer.ts";
export * from "./protocol/replay.ts";
export type { RunIdentity, SessionInput } from "./protocol/run-input.ts";
export { denial, type Grant, TOOLS, type ToolCall, type ToolResult } from "./protocol/tools.ts";
export { type ExecuteSessionOptions, executeSession } from "./runner/runtime.ts";
