export type Signal = "TRACES" | "METRICS";

/** A signal's own OTLP variable comes before the general one. */
export const otlpVariable = (signal: Signal, name: string): string | undefined =>
  process.env[`OTEL_EXPORTER_OTLP_${signal}_${name}`]?.trim() || process.env[`OTEL_EXPORTER_OTLP_${name}`]?.trim();
