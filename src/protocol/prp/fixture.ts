import * as z from "zod";
import { prpCommand } from "./command.ts";
import { prpEvent } from "./event.ts";
import { name, stableCode, stableId, text, uniqueArray } from "./fields.ts";
import { goalCapability } from "./goal.ts";
import { prpRequest } from "./request.ts";
import { runResult } from "./result.ts";

const id = stableId(160);

export const prpIdentity = z.looseObject({
  schema: z.literal("paperclip.prp.identity.v1"),
  companyId: id,
  issueId: id,
  runId: id,
  environmentLeaseId: id,
  runnerInstanceId: id,
  normalizedSessionId: id,
  driverSessionId: id,
  providerSessionId: id.optional(),
});
export type PrpIdentity = z.infer<typeof prpIdentity>;

const abilities = {
  sessionReusePolicy: z.enum(["new_per_run", "reuse_per_issue", "reuse_per_workspace"]),
  driver: z.looseObject({ kind: name(80), version: name(80) }),
  steer: z.boolean(),
  interrupt: z.boolean(),
  resume: z.boolean(),
  runtimeRequests: z.boolean(),
  structuredResult: z.boolean(),
  typedEvents: z.boolean(),
  unsupported: uniqueArray(text).optional(),
};

const eventFamily = z.strictObject({
  family: name(160).regex(/^[a-z][a-z0-9_.-]*$/),
  version: z.literal(1),
  availability: z.enum(["available", "unsupported", "policy_disabled"]),
  detailLevel: z.enum(["summary", "structured"]),
});

const semanticTools = z.looseObject({
  schema: z.literal("paperclip.prp.semantic_tools.v1"),
  schemaVersion: z.literal(1),
  operations: z.array(
    z.looseObject({
      operationId: id,
      version: z.literal(1),
      availability: z.enum(["available", "denied", "unsupported"]),
      redactionDisposition: z.literal("digest_only"),
      requiredClaims: uniqueArray(name(160)).optional(),
      reasonCode: stableCode.optional(),
    }),
  ),
});

export const prpCapabilities = z.discriminatedUnion("schema", [
  z.looseObject({
    ...abilities,
    schema: z.literal("paperclip.prp.capabilities.v1"),
    typedEventFamilies: z.array(eventFamily).max(64).optional(),
    semanticTools: semanticTools.optional(),
  }),
  z.looseObject({ ...abilities, schema: z.literal("paperclip.prp.capabilities.v2"), sessionGoals: goalCapability }),
]);
export type PrpCapabilities = z.infer<typeof prpCapabilities>;

export const prpFixture = z.looseObject({
  schema: z.literal("paperclip.prp.fixture.v1"),
  fixtureVersion: z.literal(1),
  protocolVersion: z.literal([1, 2]),
  name: name(120),
  description: name(1000),
  identity: prpIdentity,
  capabilities: prpCapabilities,
  commands: z.array(prpCommand),
  events: z.array(prpEvent).min(1),
  requests: z.array(prpRequest).optional(),
  result: runResult,
});
export type PrpFixture = z.infer<typeof prpFixture>;
