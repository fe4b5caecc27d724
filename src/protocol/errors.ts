/** A failure with a stable `code`. Its message names the cause and, where there is one, the next step. */
export class BulldogError extends Error {
  readonly code: string;
  /** As in `Failure`. */
  declare resetAt?: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = "BulldogError";
    this.code = code;
  }
}

/** A failure as data, for events, rows and the wire. */
export interface Failure {
  code: string;
  message: string;
  /** For `provider_quota`: when the provider says that the limit lifts, in ISO 8601. */
  resetAt?: string;
}

export function toFailure(error: unknown, fallbackCode = "internal_error"): Failure {
  return {
    code: error instanceof BulldogError ? error.code : fallbackCode,
    message: error instanceof Error ? error.message : String(error),
    ...(error instanceof BulldogError && error.resetAt && { resetAt: error.resetAt }),
  };
}
