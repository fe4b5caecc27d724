// The shape of a suite file, and reading one.
import { isAbsolute } from "node:path";
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import * as z from "zod";
import { variableName } from "../protocol/assigned.ts";
import { BulldogError } from "../protocol/errors.ts";
import { issueSpec, limits } from "../protocol/issue.ts";
import { amount, dollars, duration, limitSettings, oneOrMore, projectSettings, schemaPath } from "../protocol/units.ts";

const MAX_TRIALS = 10_000;

const text = z.string().trim().min(1, "Expected some text");
const label = text.max(80).refine((name) => !/\p{Cc}/u.test(name), "Expected a name on one line");
const checks = oneOrMore.pipe(z.array(text).max(50));
const innerPath = text.refine((path) => !isAbsolute(path) && !/(^|\/)(\.\.|\.git)(\/|$)/i.test(path));

const agent = z.strictObject({
  name: label.describe("What the report calls this agent"),
  agent: text.optional().describe("A harness or a saved agent. The default is the name"),
  model: text.optional().describe("The model, passed to the harness unchanged"),
  command: text.optional().describe("The harness's executable and leading arguments"),
  baseUrl: text.optional().describe("A custom endpoint for the model"),
  env: z.array(variableName).optional().describe("Names of variables to pass to the agent and the checks"),
  secrets: z.array(variableName).optional().describe("Names of variables to pass, whose values are redacted"),
  script: text.optional().describe("A JSON script for the scripted agent, which calls no model"),
});

const task = z
  .strictObject({
    name: label.describe("What the report calls this task"),
    task: text.describe("What the agent is told"),
    repository: text.optional().describe("A folder in a git repository. The default is the suite's repository"),
    from: text.optional().describe("The commit to start from. The default is HEAD"),
    files: z.record(innerPath, z.string()).optional().describe("Files to add, or with no repository the whole project"),
    checks: checks.default([]).describe("Commands that must pass, and that the agent sees"),
    ...projectSettings.shape,
    hidden: z
      .strictObject({
        checks: checks.pipe(z.array(text).min(1)).describe("Commands that must pass once the issue is done"),
        files: z
          .record(innerPath, text)
          .default({})
          .describe("Places in the project, each with the file or folder to put there"),
      })
      .optional()
      .describe("Checks that the agent never sees"),
    ...limitSettings.shape,
  })
  .refine(({ checks, hidden }) => checks.length > 0 || hidden, "A task needs checks or hidden checks");

function distinct(items: { name: string }[], context: z.RefinementCtx): void {
  const seen = new Set<string>();
  const at = items.findIndex(({ name }) => seen.size === seen.add(name).size);
  if (at >= 0) context.addIssue({ code: "custom", path: [at], message: `The name ${items[at]?.name} is used twice` });
}

export const suiteSchema = z
  .strictObject({
    $schema: schemaPath,
    repeats: amount.default(1).describe("Trials of each task for each agent. The default is 1"),
    budget: z
      .strictObject({
        tokens: amount.describe("Tokens, such as 20M"),
        cost: dollars.describe("US dollars"),
        time: duration.describe("Run time, such as 8h"),
      })
      .partial()
      .default({})
      .describe("Limits of the whole campaign, past which no trial starts"),
    ...limitSettings.shape,
    agents: z
      .array(z.union([label.transform((name): z.infer<typeof agent> => ({ name })), agent]))
      .min(1)
      .superRefine(distinct)
      .describe("The agents to compare: harnesses or saved agents by name, or objects"),
    tasks: z.array(task).min(1).superRefine(distinct).describe("The tasks that each agent gets"),
  })
  .refine(({ tasks, agents, repeats }) => tasks.length * agents.length * repeats <= MAX_TRIALS, {
    path: ["repeats"],
    error: `Tasks × agents × repeats may be ${MAX_TRIALS} at most`,
  });
export type Suite = z.infer<typeof suiteSchema>;
export type SuiteTask = Suite["tasks"][number];
export type SuiteAgent = Suite["agents"][number];

const { attempts, timeoutMs: timeout, checkTimeoutMs: checkTimeout } = limits.shape;
const fields = issueSpec.pick({ task: true, checks: true, setup: true, protect: true }).shape;
const taskBounds = z.object({ ...fields, attempts, timeout, checkTimeout }).partial();
/** An issue's own bounds, so that no trial is the first to meet them. */
const bounds = taskBounds.extend({ tasks: z.array(taskBounds) });

export interface ParsedSuite {
  suite: Suite;
  /** Throws an error that names the line of the value at `path`. */
  refuse(path: PropertyKey[], problem: string): never;
}

/** Of a union's branches, the one that got furthest is the one that was meant. */
function explain(issue: z.core.$ZodIssue): [path: PropertyKey[], problem: string] {
  if (issue.code === "unrecognized_keys") return [[...issue.path, String(issue.keys[0])], "Unknown key"];
  if (issue.code === "invalid_key") return [issue.path, "Expected a path inside the project"];
  const meant =
    "errors" in issue && issue.errors.flat().find(({ code, path }) => code !== "invalid_type" || path.length);
  return meant ? explain({ ...meant, path: [...issue.path, ...meant.path] }) : [issue.path, issue.message];
}

/** Takes YAML or JSON. Scalars are read as text, so that `true` stays a command and `4.10` a model. */
export function parseSuite(source: string, name: string): ParsedSuite {
  const lineCounter = new LineCounter();
  const document = parseDocument(source.replace(/\r\n?/g, "\n"), {
    lineCounter,
    schema: "failsafe",
    customTags: ["null"],
    merge: true,
    prettyErrors: false,
  });
  const fail = (offset: number, problem: string): never => {
    const { line, col } = lineCounter.linePos(offset);
    throw new BulldogError("bad_suite", `${name}:${line}:${col}: ${problem}`);
  };
  const offsetOf = (path: PropertyKey[]): number => {
    const parent = document.getIn(path.slice(0, -1), true);
    const pair = isMap(parent) && parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1));
    const node = pair ? pair.key : document.getIn(path, true);
    return (isNode(node) ? node.range?.[0] : undefined) ?? (path.length > 0 ? offsetOf(path.slice(0, -1)) : 0);
  };
  const refuse: ParsedSuite["refuse"] = (path, problem) =>
    fail(offsetOf(path), `${path.join(".") || "The suite"}: ${problem}`);
  // A warning is an unknown tag, such as the `!` of a shell line with no quotes, which would be dropped.
  for (const { pos, message } of [...document.errors, ...document.warnings])
    fail(pos[0], message.replace(/; please use YAML.*/, ""));
  if (!document.contents) fail(0, "The suite is empty. It needs agents and tasks");
  visit(document, {
    Alias: (_, alias) =>
      void (alias.resolve(document) ?? fail(alias.range?.[0] ?? 0, `No anchor is named ${alias.source}`)),
    Pair(_, { key, value }) {
      if (!isScalar(key) || typeof key.value !== "symbol") return;
      const follow = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
      const source = follow(value);
      if (!(isSeq(source) ? source.items.map(follow) : [source]).every(isMap))
        fail(key.range?.[0] ?? 0, "<< merges a map: give one, or its anchor");
    },
    Scalar: (_, { tag, range }) =>
      void (tag === "!" && fail(range?.[0] ?? 0, "Put quotes around text that starts with !")),
  });
  const error = ({ input }: { input?: unknown }): string | undefined => (input == null ? "Missing" : undefined);
  const check = <T>(schema: z.ZodType<T>, given: unknown): T => {
    const parsed = schema.safeParse(given, { error });
    return parsed.error ? refuse(...explain(parsed.error.issues[0] as z.core.$ZodIssue)) : parsed.data;
  };
  const suite = check(suiteSchema, document.toJS({ maxAliasCount: MAX_TRIALS }));
  check(bounds, suite);
  return { suite, refuse };
}
