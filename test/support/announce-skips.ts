import { SKIPPED } from "./suites.ts";

export function teardown() {
  if (SKIPPED.length > 0) console.log(`Skipped suites:\n${SKIPPED.map((suite) => `  - ${suite}`).join("\n")}\n`);
}
