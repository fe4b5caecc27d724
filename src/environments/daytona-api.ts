// Calls to Daytona through its SDK: which failures pass, and what to tell a person about the rest.
import { setTimeout as sleep } from "node:timers/promises";
import type { Daytona, DaytonaError } from "@daytona/sdk";
import { requireSecureUrl } from "../host/address.ts";
import type { Home } from "../host/home.ts";
import { loadOptional } from "../host/optional.ts";
import { BulldogError } from "../protocol/errors.ts";
import type { Variables } from "../protocol/issue.ts";

const TRIES = 5;
const FIRST_PAUSE_SECONDS = 0.5;
const LONGEST_PAUSE_SECONDS = 600;
/** 409 is a sandbox that is changing state, or one that an earlier try made after all. */
const PASSING = [409, 429, 500, 502, 503, 504];

const ADVICE: Record<number, string> = {
  401: "Set DAYTONA_API_KEY to a valid key.",
  403: "Check the key's permissions, and the organization's limits and credit.",
  404: "Check that the snapshot exists in the key's organization.",
};

export function orNothing(error: DaytonaError): undefined {
  if (error.statusCode !== 404) throw error;
}

/** Daytona names the header after the limit that was hit, as in `Retry-After-sandbox-create`. */
function pauseSeconds({ headers }: DaytonaError, tries: number): number {
  const asked = Object.entries(headers ?? {}).map(
    ([name, value]) => (/^retry-after/i.test(name) && Number(value)) || 0,
  );
  return Math.min(LONGEST_PAUSE_SECONDS, Math.max(FIRST_PAUSE_SECONDS * 2 ** (tries - 1), ...asked));
}

/** Does one step, which must be safe to repeat, and starts it again after throttling or a passing fault. */
export async function withDaytona<T>(
  home: Home,
  { DAYTONA_API_KEY: apiKey, DAYTONA_API_URL: apiUrl, DAYTONA_TARGET: target }: Variables,
  step: (daytona: Daytona) => Promise<T>,
): Promise<T> {
  const sdk = loadOptional<typeof import("@daytona/sdk")>("@daytona/sdk", home);
  if (!apiKey) throw new BulldogError("daytona_failed", "DAYTONA_API_KEY is not set. Set it to a key from Daytona.");
  if (apiUrl) requireSecureUrl(apiUrl.replace(/(?<=\/\/[^/]+)\/.*/, ""), "DAYTONA_API_URL");
  // Polling, because the event stream would keep a socket open for each client.
  const daytona = new sdk.Daytona({ apiKey, apiUrl, target, useDeprecatedPolling: true, requestTimeoutMs: 60_000 });
  for (let tries = 1; ; tries++) {
    try {
      return await step(daytona);
    } catch (cause) {
      if (!(cause instanceof sdk.DaytonaError)) throw cause;
      const { statusCode = 0, message } = cause;
      const passes = cause instanceof sdk.DaytonaConnectionError || PASSING.includes(statusCode);
      if (!passes || tries === TRIES) {
        const advice = passes ? "Try again later." : (ADVICE[statusCode] ?? "Daytona's dashboard has the details.");
        const said = `Daytona failed${statusCode ? ` (${statusCode})` : ""}: ${message.replace(/\.$/, "")}.`;
        throw new BulldogError("daytona_failed", `${said} ${advice}`, { cause });
      }
      await sleep(1000 * pauseSeconds(cause, tries));
    }
  }
}
