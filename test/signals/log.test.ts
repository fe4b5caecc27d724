import { expect, it, onTestFinished, vi } from "vitest";
import { importWith } from "../support/modules.ts";

it("logs an error that repeats through a two-minute outage four times, and bounds a storm of distinct ones", async () => {
  const writeSync = vi.fn();
  const { log } = await importWith(() => import("../../src/host/log.ts"), "node:fs", { writeSync });
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  for (let ms = 0; ms < 120_000; ms += 100) {
    log("The database is down", new Error("ECONNREFUSED"));
    vi.advanceTimersByTime(100);
  }
  expect(writeSync).toHaveBeenCalledTimes(4);
  vi.advanceTimersByTime(60_000);
  for (let n = 0; n < 1000; n++) log(`Run ${n} failed`, new Error("ECONNREFUSED"));
  expect(writeSync).toHaveBeenCalledTimes(104);
});
