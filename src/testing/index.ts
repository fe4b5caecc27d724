export * from "./drivers/conformance.ts";
export * from "./script.ts";
export * from "./scripted-model.ts";
