import * as z from "zod";
import { fingerprint } from "./canonical.ts";
import { BulldogError } from "./errors.ts";
import { type PrpEvent, prpEvent } from "./prp/event.ts";
import { hot } from "./prp/fields.ts";
import { prpFixture } from "./prp/fixture.ts";
import { SessionReducer, type SessionSnapshot } from "./reducer.ts";

/** Why a fixture or log cannot be replayed. `path` is a JSON pointer; a log reads as `/events/N`. */
export class ReplayError extends BulldogError {
  readonly path: string;

  constructor(code: string, path: string, detail: string) {
    super(code, `${code} at ${path}: ${detail}`);
    this.path = path;
  }
}

/** Is given each valid event in turn, repeats included. */
type OnEvent = (event: PrpEvent) => void;

const VERSION_FIELDS = new Set<unknown>(["protocolVersion", "fixtureVersion", "schemaVersion"]);

/** Whether a refused field holds a well-formed version, which then is one that Bulldog does not know. */
function namesVersion(value: unknown, path: PropertyKey[]): boolean {
  const field = path.reduce((parent, key) => (parent as Record<PropertyKey, unknown> | null)?.[key], value);
  if (path.at(-1) === "schema") return /^paperclip\..*\.v([3-9]|\d\d+)$/.test(String(field));
  return VERSION_FIELDS.has(path.at(-1)) && typeof field === "number";
}

function validate<T>(schema: z.ZodType<T>, value: unknown, prefix = ""): T {
  if (z.validate(hot(schema), value)) return value as T;
  const error = schema.safeParse(value).error as z.ZodError;
  const version = error.issues.find(({ path }) => namesVersion(value, path));
  const { path, message } = version ?? (error.issues[0] as z.core.$ZodIssue);
  const pointer = [prefix, ...path].join("/") || "/";
  throw new ReplayError(version ? "unsupported_required_version" : "schema_validation", pointer, message);
}

function parseJson(text: string, path: string, place: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new ReplayError("invalid_json", path, `${place} is not JSON (${(error as Error).message})`);
  }
}

/** Returns a function that takes one run's events in turn, and refuses another run's or an id with new content. */
function feed(reducer: SessionReducer, onEvent?: OnEvent, knownRunId?: string) {
  const [ids, contents] = [[] as string[], [] as number[]];
  /** Filled only once an event is not new, which in most logs is never. */
  const firsts = new Map<string, number>();
  let runId = knownRunId;
  return (event: PrpEvent, path: string): void => {
    runId ??= event.runId;
    if (event.runId !== runId)
      throw new ReplayError("binding_mismatch", `${path}/runId`, `expected the events of one run, ${runId}`);
    ids.push(event.sourceEventId);
    contents.push(fingerprint(event));
    if (!reducer.apply(event)) {
      for (const [at, id] of ids.splice(0).entries()) if (!firsts.has(id)) firsts.set(id, contents[at] as number);
      if (firsts.get(event.sourceEventId) !== contents.splice(0).at(-1))
        throw new ReplayError("binding_mismatch", `${path}/sourceEventId`, "the id is reused with other content");
    }
    onEvent?.(event);
  };
}

function replayFixture(value: unknown, onEvent?: OnEvent): SessionSnapshot {
  const { name, identity, capabilities, events } = validate(prpFixture, value);
  const reducer = new SessionReducer(name, identity, capabilities);
  const take = feed(reducer, onEvent, identity.runId);
  for (const [index, event] of events.entries()) take(event, `/events/${index}`);
  return reducer.snapshot;
}

const isLogLine = (line: string): boolean =>
  /"paperclip\.prp\.event\.v\d+"/.test(line) && !line.includes('"fixtureVersion"');

/** Replays a PRP fixture or a log with one event a line. A log is read as it comes. */
export async function replayLines(
  batches: AsyncIterable<string[]> | Iterable<string[]>,
  onEvent?: OnEvent,
): Promise<SessionSnapshot> {
  const reducer = new SessionReducer();
  const fixture: string[] = [];
  const take = feed(reducer, onEvent);
  let lineNumber = 0;
  let index = 0;
  for await (const lines of batches)
    for (const raw of lines) {
      lineNumber += 1;
      const line = raw.trim();
      if (line === "") continue;
      if (index === 0 && (fixture.length > 0 || !isLogLine(line))) {
        fixture.push(line);
        continue;
      }
      const path = `/events/${index++}`;
      take(validate(prpEvent, parseJson(line, path, `line ${lineNumber}`), path), path);
    }
  return index > 0 ? reducer.snapshot : replayFixture(parseJson(fixture.join("\n"), "/", "the file"), onEvent);
}
