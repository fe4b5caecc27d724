// The OpenTelemetry SDK. It reads most OTEL_ variables itself.
import { setTimeout as sleep } from "node:timers/promises";
import { DiagLogLevel, diag } from "@opentelemetry/api";
import { OTLPMetricExporter as JsonMetrics } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufMetrics } from "@opentelemetry/exporter-metrics-otlp-proto";
import { OTLPTraceExporter as JsonSpans } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufSpans } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { VERSION } from "../../host/install.ts";
import { log } from "../../host/log.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Context } from "../context.ts";
import { createInstruments, reportRun } from "./spans.ts";
import { otlpVariable, type Signal } from "./variables.ts";

const FLUSH_DEADLINE_MS = 2000;

function isJson(signal: Signal): boolean {
  const protocol = otlpVariable(signal, "PROTOCOL") || "http/protobuf";
  if (protocol === "http/protobuf" || protocol === "http/json") return protocol === "http/json";
  throw new BulldogError(
    "bad_config",
    `The OTLP protocol ${protocol} is not supported. Use http/protobuf or http/json.`,
  );
}

function metricReader(): PeriodicExportingMetricReader {
  const exportIntervalMillis = Number(process.env.OTEL_METRIC_EXPORT_INTERVAL) || 60_000;
  return new PeriodicExportingMetricReader({
    exporter: isJson("METRICS") ? new JsonMetrics() : new ProtobufMetrics(),
    exportIntervalMillis,
    exportTimeoutMillis: Math.min(exportIntervalMillis, Number(process.env.OTEL_METRIC_EXPORT_TIMEOUT) || 30_000),
  });
}

export function startTelemetry(
  { db }: Context,
  signals: Signal[],
): { report(runId: string): void; flush(): Promise<void> } {
  const warn = (error: unknown): void => log("OpenTelemetry failed", error, { level: "warn" });
  diag.setLogger({ error: warn, warn, info() {}, debug() {}, verbose() {} }, DiagLogLevel.WARN);
  const own = { "service.name": "bulldog", "service.version": VERSION, "service.instance.id": crypto.randomUUID() };
  const resource = defaultResource()
    .merge(resourceFromAttributes(own))
    .merge(detectResources({ detectors: [envDetector] }));
  const spanProcessors = signals.includes("TRACES")
    ? [new BatchSpanProcessor(isJson("TRACES") ? new JsonSpans() : new ProtobufSpans())]
    : [];
  const traces = new BasicTracerProvider({ resource, spanProcessors });
  const metrics = new MeterProvider({ resource, readers: signals.includes("METRICS") ? [metricReader()] : [] });
  const instruments = createInstruments(db, metrics.getMeter("bulldog", VERSION));
  let reported = Promise.resolve();
  return {
    report(runId) {
      reported = reported.then(() => reportRun(db, runId, traces, instruments)).catch(warn);
    },
    async flush() {
      const flushed = reported.then(() => Promise.all([traces.shutdown().catch(warn), metrics.shutdown().catch(warn)]));
      await Promise.race([flushed, sleep(FLUSH_DEADLINE_MS)]);
    },
  };
}
