import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Activity } from "../../src/drivers/activity.ts";
import { Tail } from "../../src/host/launch.ts";
import { Redactor } from "../../src/host/redact.ts";
import { redactorFor } from "../../src/host/secrets.ts";
import { sampleSpec } from "../support/databases.ts";
import { textOf } from "../support/world.ts";
import { delta, toolEvent, written } from "./support.ts";

const SECRET = 'canary/9f3 "k"+z';
const body = (length) => "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".repeat(9).slice(0, length);
const PEM = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).trim();
const KEYS = [
  ...["sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "xoxb-", "glpat-", "ya29."].map((start) => start + body(48)),
  ...["ghp_", "npm_"].map((start) => start + body(36)),
  `github_pat_${body(82)}`,
  `AKIA${body(16).toUpperCase()}`,
  `AIza${body(35)}`,
  `eyJ${body(20)}.eyJ${body(60)}.${body(43)}`,
  PEM,
];

test("recognisable keys go, also after a colour code or an escaped line break", () => {
  for (const key of KEYS) {
    for (const before of ["", "KEY=", "\u001b[1;31m", "line\\n", "my-"]) {
      expect(new Redactor().text(`${before}${key} and more`)).toBe(`${before}[redacted] and more`);
    }
  }
});

test("ordinary prose and tool arguments stay as they are", () => {
  const texts = [
    "Use a Bearer token; set password=hunter2 and api_key: YOUR_KEY in the task-runner.",
    "git checkout sk-1234-Fix-the-login-page-for-Safari-17-and-later",
    "risk-assessment-2024-Final-version-for-the-board ASIAN markets npm_config_registry sk-learn",
    `const HEAD = "-----BEGIN PRIVATE KEY-----";\nconst FOOT = "-----END PRIVATE KEY-----";`,
    `commit ${"0123456789abcdef".repeat(4)} sha512-${body(86)}==`,
  ];
  expect(texts.map((text) => new Redactor([SECRET]).text(text))).toEqual(texts);
});

test("a granted secret goes in each form that programs print it in", () => {
  const lines = "first-line-canary\nsecond-line-canary\n";
  const redactor = new Redactor([SECRET, lines, "abcdef12", "ef123456"]);
  expect(redactor.text(JSON.stringify([SECRET, lines]))).toBe('["[redacted]","[redacted]\\n"]');
  expect(redactor.text(`?k=${encodeURIComponent(SECRET)}&a`)).toBe("?k=[redacted]&a");
  expect(redactor.text(btoa(`${SECRET}\n`))).toMatch(/^\[redacted\].{0,3}$/);
  expect(redactor.text("> second-line-canary\r\n> first-line-canary")).toBe("> [redacted]\r\n> [redacted]");
  expect(redactor.text("<abcdef123456>")).toBe("<[redacted]>");
  expect(redactor.value({ [SECRET]: [SECRET] })).toEqual({ "[redacted]": ["[redacted]"] });
});

test("an issue's secrets are --secret, the provider's key and a proxy's login, and no other value", () => {
  const variables = {
    GRANTED: "granted-1",
    OPENAI_API_KEY: "provider-2",
    HTTPS_PROXY: "http://me:proxy-3@localhost:3128",
    ANTHROPIC_API_KEY: "ollama",
    CACHE_KEY: "plain-4",
  };
  const redactor = redactorFor(sampleSpec({ secrets: ["GRANTED"], env: ["CACHE_KEY"] }), variables);
  expect(redactor.text(Object.values(variables).join(" "))).toBe(
    "[redacted] [redacted] http://[redacted]@localhost:3128 ollama plain-4",
  );
});

test("however text is split into chunks, it is redacted as if whole, and nothing else is lost", async () => {
  const words = fc.constantFrom(SECRET, ...KEYS, "plain", "sk", "-----", "canary/9", "gh", "é🐕");
  const property = fc.asyncProperty(fc.array(words), fc.integer({ min: 1, max: 40 }), async (parts, size) => {
    const text = parts.join(" ");
    const chunks = text.match(new RegExp(`[^]{1,${size}}`, "g")) ?? [];
    const shown = parts.map((part) => (part === SECRET || KEYS.includes(part) ? "[redacted]" : part));
    expect(textOf(await written(chunks.map(delta), [SECRET]))).toBe(shown.join(" "));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("an event between two chunks does not let a secret through", async () => {
  const drafts = [
    delta(SECRET.slice(0, 7)),
    toolEvent({}),
    { ...delta("other "), itemId: "b" },
    delta(SECRET.slice(7)),
  ];
  expect(textOf(await written(drafts, [SECRET]))).toBe("other [redacted]");
});

test("a cut through a secret leaves no part of it", async () => {
  for (const secret of [SECRET, PEM]) {
    for (let kept = 1; kept < secret.length; kept += 3) {
      const stream = Readable.from([Buffer.from("x ".repeat(9000) + secret), Buffer.from(".".repeat(2000 - kept))]);
      const tail = new Tail(2000, stream, new Redactor([SECRET]));
      await once(stream, "end");
      expect(tail.text).toMatch(new RegExp(`^\\[cut: the end of ${tail.bytes} bytes\\]\\n\\[redacted\\]\\.+$`));
    }
  }
});

test("redaction leaves an event valid, and its structure as it was", async () => {
  const secrets = ["completed", "paperclip", "123456", "canary-77"];
  const output = "123456 ".repeat(9362);
  const [event] = await written([toolEvent({ executionId: "call-canary-77", name: "completed", output })], secrets);
  expect(event).toMatchObject({
    eventType: "tool.execution.completed",
    itemId: "call-redacted",
    payload: { schema: "paperclip.tool.execution.v1", status: "completed", name: "[redacted]" },
  });
  expect(event.payload.output).toMatch(/^\[redacted\] .*\[cut from \d+ characters\]$/);
  const own = { commit: "ab123456".repeat(5), turnId: "12345678-1234-4234-8234-123456789abc.1" };
  expect(new Redactor(secrets).value(own)).toEqual(own);
});

test("a huge word that starts like a key is redacted", () => {
  for (const start of ["sk-", "ghp_", "-----BEGIN PRIVATE KEY-----\n"])
    expect(new Redactor().text(start + "a1".repeat(10_000_000)).slice(0, 12)).toBe("[redacted]a1");
});

test("long reasoning is not split inside a secret", async () => {
  const drafts = [];
  const activity = new Activity({ emit: (draft) => drafts.push(draft), redact: (text) => text }, "/");
  for (const text of ["line\n".repeat(13_107), ...SECRET]) activity.thought(text);
  activity.flush();
  const texts = (await written(drafts, [SECRET])).map(({ payload }) => payload.text);
  expect(texts.map((text) => text.slice(-10))).toEqual(["line\nline\n", "[redacted]"]);
});

test("text that keeps looking like a key neither stalls the stream nor is lost", async () => {
  for (const unit of ["sk-", "eyJ", "-----BEGIN PRIVATE KEY-----", "aaaa"]) {
    const chunks = Array(40).fill(unit.repeat(10_000 / unit.length));
    expect(textOf(await written(chunks.map(delta), ["aaaaaaab"]))).toBe(chunks.join(""));
  }
});
