import type { UsageSample } from "../protocol/backend.ts";
import { type Measurement, measurement } from "../protocol/prp/usage.ts";

const FIELDS = measurement.keyof().options;

const measure = (value: (field: keyof Measurement) => number): Measurement =>
  Object.fromEntries(FIELDS.map((field) => [field, value(field)])) as Measurement;

/** Turns whatever a harness counts into this run's own use, so that a resumed history is not charged again. */
export class UsageMeter {
  cumulative: Measurement;
  run: Measurement = measure(() => 0);
  costKnown = false;

  /** `before` is what the conversation had used when the last run ended. */
  constructor(before: Measurement | null) {
    this.cumulative = before ?? this.run;
  }

  /** Returns false if the sample told nothing new. */
  add(sample: UsageSample): boolean {
    const growth = measure((field) => {
      const value = Math.max(0, sample[field] ?? 0);
      if (sample.scope !== "conversation" || sample[field] === undefined) return value;
      // A total that fell has started again from zero.
      return value >= this.cumulative[field] ? value - this.cumulative[field] : value;
    });
    const { cumulative, run, costKnown } = this;
    if (sample.scope !== "subagent")
      this.cumulative = measure(
        (field) => (sample.scope === "conversation" ? sample[field] : undefined) ?? cumulative[field] + growth[field],
      );
    this.run = measure((field) => run[field] + growth[field]);
    this.costKnown ||= sample.providerCostUsd !== undefined;
    return this.costKnown !== costKnown || FIELDS.some((field) => growth[field] > 0);
  }
}
