export * from "./script.ts";
export * from "./scripted-model.ts";
