import type { NativeSession } from "../protocol/backend.ts";

/** Opens a session, and runs `release` once: after the session's processes are gone, or if it does not open. */
export async function closingWith(open: () => Promise<NativeSession>, release: () => unknown): Promise<NativeSession> {
  let released: Promise<unknown> | undefined;
  const once = (): Promise<unknown> => (released ??= Promise.resolve(release()));
  try {
    const session = await open();
    const close = session.close.bind(session);
    session.close = () => close().finally(once);
    return session;
  } catch (error) {
    await once();
    throw error;
  }
}
