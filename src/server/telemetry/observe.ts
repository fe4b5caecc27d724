import { log } from "../../host/log.ts";
import type { Context } from "../context.ts";
import { otlpVariable, type Signal } from "./variables.ts";

/** Logs each run's end, and exports it if an OTLP endpoint is set. Returns a flush for the exit, which never rejects. */
export function observe(context: Context): () => Promise<void> {
  context.changes.on("ended", (runId, issueId) => log("A run ended", undefined, { level: "info", issueId, runId }));
  const isWanted = (signal: Signal): boolean =>
    Boolean(otlpVariable(signal, "ENDPOINT")) && process.env[`OTEL_${signal}_EXPORTER`] !== "none";
  const signals = (["TRACES", "METRICS"] as const).filter(isWanted);
  if (signals.length === 0 || process.env.OTEL_SDK_DISABLED?.toLowerCase() === "true") return async () => {};
  const started = import("./sdk.ts")
    .then(({ startTelemetry }) => startTelemetry(context, signals))
    .catch((error) => log("OpenTelemetry is off", error));
  context.changes.on("ended", (runId) => void started.then((telemetry) => telemetry?.report(runId)));
  return async () => (await started)?.flush();
}
