import type { NativeSessionBackend } from "../protocol/backend.ts";
import { BulldogError, toFailure } from "../protocol/errors.ts";

const SILENT_FAILURES = ["harness_exited", "turn_stalled"];

/**
 * Some harnesses answer a dead conversation by exiting or hanging, and would be asked for it for ever. Once may be
 * a crash, so they get a second try, and then the resume has failed.
 */
export function withResumeFallback(backend: NativeSessionBackend): NativeSessionBackend {
  return {
    kind: backend.kind,
    async openSession(input) {
      for (let isLastTry = false; ; isLastTry = true) {
        try {
          return await backend.openSession(input);
        } catch (cause) {
          const { code, message } = toFailure(cause);
          if (input.resumeId === null || input.signal.aborted || !SILENT_FAILURES.includes(code)) throw cause;
          if (isLastTry) throw new BulldogError("resume_failed", message, { cause });
        }
      }
    },
  };
}
