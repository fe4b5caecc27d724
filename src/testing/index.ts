export * from "./drivers/conformance.ts";
export * from "./memory-port.ts";
export type { ConformanceCase, PortSubject } from "./ports/bench.ts";
export * from "./ports/conformance.ts";
export * from "./ports/tools.ts";
export * from "./script.ts";
export * from "./scripted-model.ts";
