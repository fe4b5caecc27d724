import { vi } from "vitest";

/** Loads a fresh copy of a module that sees some exports of another replaced. Later imports get the real ones. */
export async function importWith(load, replaced, exports) {
  vi.resetModules();
  vi.doMock(replaced, async (original) => ({ ...(await original()), ...exports }));
  try {
    return await load();
  } finally {
    vi.doUnmock(replaced);
    vi.resetModules();
  }
}
