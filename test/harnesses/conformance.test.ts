import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { driverConformance } from "../../src/testing/drivers/conformance.ts";
import { expectValidEvent } from "../support/schemas.ts";
import { FULL, HARNESSES } from "../support/suites.ts";
import { NAMES, targetOf } from "./targets.ts";

const ALWAYS = ["repair after a failed check", "permission denied", "quota error"];

/** The cell of the manual's capability table for a case and a harness. */
function documented(name, harness) {
  const rows = readFileSync(new URL("../../docs/harnesses.md", import.meta.url), "utf8")
    .toLowerCase()
    .split("\n")
    .map((line) => line.split("|").map((cell) => cell.trim()));
  const column = rows.find((row) => row[1] === "case").indexOf(harness);
  return rows.find((row) => row[1] === name)?.[column];
}

describe.runIf(HARNESSES).each(NAMES)("the real %s", (harness) => {
  for (const { name, run } of driverConformance.filter((each) => FULL || ALWAYS.includes(each.name))) {
    it(name, async () => {
      const observed = await run({ ...targetOf(harness), onEvent: expectValidEvent });
      expect(observed).toBe(documented(name, harness));
    });
  }
});
