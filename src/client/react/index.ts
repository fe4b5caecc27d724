export type { Row } from "../rows.ts";
export { Composer, useDraft } from "./composer.tsx";
export { BulldogProvider, useAction, useClient, useQuery } from "./context.tsx";
export { type Connection, type Thread, useIssues, useThread } from "./live.ts";
export { Markdown } from "./markdown.tsx";
export { CheckOutput, Problem, plain, uncoloured, useNow } from "./parts.tsx";
export { addressee, RequestCard } from "./requests.tsx";
export { Transcript, type TranscriptProps } from "./transcript.tsx";
