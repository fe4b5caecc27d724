import { RequestError } from "@agentclientprotocol/sdk";
import * as z from "zod";
import { type Failure, toFailure } from "../../protocol/errors.ts";
import { providerFailure, toError } from "../failures.ts";
import { maybe } from "./tool-calls.ts";

/** ACP's codes for a missing login and a spent quota, as the HTTP statuses that they stand for. */
const STATUSES = new Map([
  [-32000, 401],
  [-32003, 429],
]);

const details = z.object({
  message: maybe(z.string()),
  errorKind: maybe(z.string()),
  http_status: maybe(z.int()),
  rateLimit: maybe(z.object({ resetsAt: z.number() })),
});

export function classify(error: unknown): Failure {
  if (!(error instanceof RequestError)) return toFailure(error, "harness_error");
  const { code, data } = error;
  const known = details.safeParse(data).data;
  const more =
    known?.message ?? (known?.errorKind ? undefined : typeof data === "string" ? data : JSON.stringify(data));
  return providerFailure({
    message: more ? `${error.message}: ${more}` : error.message,
    cause: STATUSES.get(code) ?? known?.errorKind ?? known?.http_status ?? code,
    resetsAt: known?.rateLimit?.resetsAt,
  });
}

/** Rethrows an error of the opening exchange under `code`, unless it is one that a login or a wait would cure. */
export function failAs(code: string, lead = ""): (cause: unknown) => never {
  return (cause) => {
    const failure = classify(cause);
    const keepsCode = failure.code === "provider_login" || failure.code === "provider_quota";
    throw toError({ ...failure, code: keepsCode ? failure.code : code, message: lead + failure.message }, cause);
  };
}
