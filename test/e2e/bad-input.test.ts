import { existsSync } from "node:fs";
import { expect, it } from "vitest";
import { CHECK, FIX, PROJECT, promptsOf, World } from "../support/world.ts";

const AGENT = ["--agent", "acp", "--command", "true", "--sandbox", "off"];
const TASK = ["run", "Task", ...AGENT];

it.each([
  { name: "not a repository", args: [...TASK, "--cwd", ".."], says: "is not in a git working tree" },
  { name: "no such folder", args: [...TASK, "--cwd", "nowhere"], says: "is not a folder" },
  { name: "no commit yet", files: null, args: TASK, says: "no commit yet" },
  { name: "an unknown --from", args: [...TASK, "--from", "nope"], says: "--from nope names no commit" },
  { name: "an empty task", args: ["run", " ", ...AGENT], says: "The task is empty" },
  { name: "a missing task file", args: ["run", "--task-file", "todo.md", ...AGENT], says: "todo.md" },
  {
    name: "a folder for a file",
    args: [...TASK, "--instructions", "test"],
    says: "--instructions: test is not a file",
  },
  { name: "an unknown flag", args: [...TASK, "--chek", "x"], says: "unknown option '--chek'" },
  { name: "a task with no quotes", args: ["run", "Fix", "it"], says: "in quotes. See `bulldog run --help`." },
  { name: "a missing argument", args: ["agent", "add"], says: "'name'. See `bulldog agent add --help`." },
  { name: "an unknown command", args: ["rnu"], says: "unknown command 'rnu'" },
  { name: "an unknown agent", args: ["run", "Task", "--agent", "rover"], says: 'Unknown agent "rover"' },
  { name: "a missing harness", args: ["run", "Task", "--agent", "codex"], says: "bulldog setup codex" },
  { name: "acp with no command", args: ["run", "Task", "--agent", "acp"], says: "needs --command" },
  { name: "an empty check", args: [...TASK, "--check", ""], says: "--check" },
  { name: "a timeout with no unit", args: [...TASK, "--timeout", "10"], says: "--timeout: Expected a duration" },
  { name: "an unset variable", args: [...TASK, "--secret", "NOT_SET"], says: "NOT_SET is not set" },
  {
    name: "malformed bulldog.json",
    files: { "bulldog.json": '{\n  "checks": ["a"]\n  "model": "m"\n}' },
    args: TASK,
    says: "bulldog.json:3:3: not valid JSON",
  },
  {
    name: "a wrong value in bulldog.json",
    files: { "bulldog.json": '{\n  "attempts": 0\n}' },
    args: TASK,
    says: "bulldog.json:2:3: attempts",
  },
  {
    name: "a repeated key in bulldog.json",
    files: { "bulldog.json": '{\n  "checks": "a",\n  "checks": "b"\n}' },
    args: TASK,
    says: 'bulldog.json:3:3: "checks" is given twice',
  },
  {
    name: "a task file in UTF-16",
    files: { "task.md": Buffer.from("\ufeffTask", "utf16le") },
    args: ["run", "--task-file", "task.md", ...AGENT],
    says: "task.md is not UTF-8",
  },
  {
    name: "an unknown key deep in a contract",
    files: { "terms.json": '{ "governedGates": [\r\n\r\n{ "kind": "approval", "by": "me" }] }' },
    args: [...TASK, "--contract", "terms.json"],
    says: "terms.json:3:23: governedGates.0",
  },
  {
    name: "a bulldog.json that loosens the sandbox",
    files: { "bulldog.json": '{ "sandbox": "off" }' },
    args: TASK,
    says: 'bulldog.json:1:3: Unrecognized key: "sandbox"',
  },
])("$name gets one line and exit 2, before anything starts", async ({ files = PROJECT, args, says }) => {
  const world = new World(files);
  const { code, stdout, stderr } = await world.bulldog(args);
  expect({ code, stdout, lines: stderr.trimEnd().split("\n") }).toEqual({
    code: 2,
    stdout: "",
    lines: [expect.stringContaining(says)],
  });
  expect(existsSync(world.home)).toBe(false);
});

it("takes a task file and bulldog.json with a byte-order mark and CRLF", async () => {
  const config = `\ufeff${JSON.stringify({ checks: [CHECK[1]], timeout: "5m", maxTokens: "2M" }, null, 2).replaceAll("\n", "\r\n")}`;
  const world = new World({ ...PROJECT, "bulldog.json": config });
  const issue = await world.json(["run", "--task-file", "-", ...world.agent([FIX])], {
    input: "\ufeff\r\nСложи числа\r\nplease\r\n",
  });
  expect(issue).toMatchObject({ code: 0, basis: "verified" });
  expect(promptsOf(await world.events(issue.key))[0]).toMatch(/^Сложи числа\nplease\n/);
});
