export * from "../testing/scenarios/index.ts";
export { toHtml } from "./page.ts";
export { toJunit, toMarkdown } from "./report.ts";
export * from "./scores.ts";
export * from "./suite.ts";
export { hasPassed, type Trial } from "./trial.ts";
