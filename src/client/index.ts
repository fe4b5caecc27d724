export type { BrowserSession, EventPage, Launched, LaunchRequest, Shell } from "../protocol/console.ts";
export { BulldogError } from "../protocol/errors.ts";
export type { NewIssue, ResumeRequest } from "../protocol/issue.ts";
export type { StoredEvent } from "../protocol/prp/event.ts";
export type { NewRace, RaceView } from "../protocol/race.ts";
export * from "../protocol/views.ts";
export * from "./client.ts";
export type { ClientOptions, ServerAddress } from "./connection.ts";
export type { Transport } from "./transport.ts";
