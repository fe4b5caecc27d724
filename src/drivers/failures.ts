import type { TurnOutcome } from "../protocol/backend.ts";
import { BulldogError, type Failure, toFailure } from "../protocol/errors.ts";

/** What a harness passes on of a provider's error. */
export interface ProviderError {
  message: string;
  /** The HTTP status, or the harness's own name for the cause. */
  cause?: unknown;
  /** When a limit lifts, in seconds since 1970. */
  resetsAt?: number | null;
}

const CAUSES: Record<string, unknown[]> = {
  provider_login: [401, "unauthorized", "authentication", "authentication_failed"],
  provider_quota: [
    ...[402, 429, "quota", "rate_limit", "billing_error", "usageLimitExceeded", "rateLimitExceeded"],
    ...["apiKeySpendLimitExceeded", "projectSpendLimitExceeded", "organizationSpendLimitExceeded"],
  ],
  provider_context: [413, "contextWindowExceeded"],
  provider_model: ["modelNotFound", "model_not_found"],
};

/**
 * The last resort, for harnesses that pass on nothing but words and for providers that answer 400 to several
 * causes. This is the only place where a failure is told by its text.
 */
const WORDS: Record<string, RegExp> = {
  provider_context: /context[ _](window|length|limit)|prompt (is|as) too long|input token count.* exceeds/i,
  provider_quota: /exceeded your current quota|hit (a|your) .{0,20}(rate|usage) limit/i,
  provider_login: /API key (not valid|expired)|(invalid|incorrect) (x-)?api[ -]key/i,
  provider_model:
    /model\b.{0,200}\b(not found|does not exist|not supported|not available|identifier is invalid)|model_not_found/i,
};
const STATUS = /(?:^|HTTP |status:? |Error: )([45]\d\d)\b/i;

/** These park a whole account, and a provider's error may quote what the model wrote. */
const PARKS = new Set(["provider_quota", "provider_login"]);
const OPENING_CHARACTERS = 200;

function codeOf({ message, cause }: ProviderError): string {
  const opening = message.slice(0, OPENING_CHARACTERS);
  const status = typeof cause === "number" && cause >= 400 ? cause : Number(STATUS.exec(opening)?.[1]);
  const byCause = (given: unknown): string | undefined =>
    Object.keys(CAUSES).find((code) => CAUSES[code]?.includes(given));
  const parkingWords = status >= 500 ? "" : opening;
  const byWords = Object.keys(WORDS).find((code) => WORDS[code]?.test(PARKS.has(code) ? parkingWords : message));
  return byCause(cause) ?? byCause(status) ?? byWords ?? "provider_error";
}

export function providerFailure(error: ProviderError): Failure {
  const { message, resetsAt } = error;
  const code = codeOf(error);
  const resetAt = code === "provider_quota" && resetsAt ? new Date(resetsAt * 1000).toJSON() : null;
  return { code, message, ...(resetAt && { resetAt }) };
}

/** The moment that a Retry-After header names, in seconds since 1970. */
export function retryTime(header: string | undefined): number | undefined {
  if (!header) return undefined;
  return /^[\d.]+$/.test(header) ? Date.now() / 1000 + Number(header) : Date.parse(header) / 1000 || undefined;
}

export function wrongModel(wanted: string, effective: string): BulldogError {
  const message = `The harness would use the model ${effective} in place of ${wanted}. Check --model.`;
  return new BulldogError("provider_model", message);
}

export const failedTurn = (error: unknown): TurnOutcome => ({
  state: "failed",
  failure: toFailure(error, "harness_error"),
});

/** The reverse of `toFailure`. */
export function toError({ code, message, resetAt }: Failure, cause?: unknown): BulldogError {
  return Object.assign(new BulldogError(code, message, { cause }), { resetAt });
}

/** For `catch`, on the request that loads an earlier conversation. */
export function failResume(cause: unknown): never {
  throw toError({ ...toFailure(cause), code: "resume_failed" }, cause);
}
