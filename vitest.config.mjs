import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/announce-skips.ts", "test/support/warm-homes.ts"],
    testTimeout: 90_000,
    hookTimeout: 60_000,
    // A third keeps two cores busy while a test waits. Each worker loads a module once, so tests undo their mocks.
    maxWorkers: 3,
    isolate: false,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
});
