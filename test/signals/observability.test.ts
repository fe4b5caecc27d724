import { existsSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Redactor } from "../../src/host/redact.ts";
import { openTrace } from "../../src/host/trace.ts";
import { startReceiver } from "../support/receiver.ts";
import { POSTGRES } from "../support/suites.ts";
import { CHECK, FIX, jsonLines, textOf, World } from "../support/world.ts";

const SECRET = "hunter-two-is-my-password";
const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
const sentTo = ({ requests }, path) =>
  requests.filter((each) => each.path === path).map(({ body }) => JSON.parse(body));
const spansAt = (collector) =>
  sentTo(collector, "/v1/traces").flatMap((each) => each.resourceSpans[0].scopeSpans[0].spans);
const chunk = (text) => ({ update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } } });

test("the manual's examples: spans and metrics by the exit, a log line and a provider trace, all without secrets", async () => {
  const collector = await startReceiver();
  const world = new World(undefined, {
    ...{ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" },
    ...{ OTEL_EXPORTER_OTLP_HEADERS: "x-key=for-the-collector", OTEL_SERVICE_NAME: "nightly", PASSWORD: SECRET },
  });
  const steps = [{ run: "env" }, chunk(`It is ${SECRET.slice(0, 12)}`), chunk(`${SECRET.slice(12)}, truly`)];
  const usage = { usage: { inputTokens: 70, outputTokens: 5 } };
  const { key, issueId, runId } = await world.run(
    [[...steps, usage, ...FIX]],
    [...CHECK, "--trace", "--secret", "PASSWORD"],
  );
  const events = await world.events(key);
  expect(textOf(events)).toContain("truly");
  expect(JSON.stringify(events)).toContain("PATH=");
  expect(JSON.stringify(events)).not.toContain("OTEL_");

  const { stdout } = await world.bulldog(["trace", key, "--json"]);
  const frames = jsonLines(stdout).map(({ way, frame }) => `${way} ${frame.method}`);
  expect(frames).toEqual(expect.arrayContaining(["sent initialize", "sent session/prompt", "read session/update"]));
  expect(stdout).toContain(", truly");
  expect(stdout).not.toMatch(/hunter|my-password|bdtool_/);
  const file = join(world.home, "work", issueId, "trace.jsonl");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await world.json(["gc"]);
  expect(existsSync(file)).toBe(false);

  await world.bulldog(["stop"]);
  const spans = spansAt(collector);
  const named = (name) => spans.find((span) => span.name === name);
  const root = named("invoke_agent acp");
  expect(attributesOf(root)).toMatchObject({
    ...{ "gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 70, "gen_ai.usage.output_tokens": 5 },
    ...{ "bulldog.run.id": runId, "bulldog.issue.basis": "verified" },
  });
  expect(named("phase agent_working").parentSpanId).toBe(root.spanId);
  for (const tool of ["execute", "edit"])
    expect(named(`execute_tool ${tool}`).parentSpanId).toBe(named("phase agent_working").spanId);
  expect(attributesOf(named("execute_tool edit"))).toMatchObject({ "gen_ai.agent.name": "acp" });
  expect(attributesOf(named("check base"))).toEqual({
    "bulldog.check.round": "base",
    "bulldog.check.status": "failed",
  });
  expect(attributesOf(named("check result"))["bulldog.check.status"]).toBe("passed");
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  const [{ resource, scopeMetrics }] = sentTo(collector, "/v1/metrics").at(-1).resourceMetrics;
  expect(attributesOf(resource)["service.name"]).toBe("nightly");
  expect(scopeMetrics[0].metrics.map(({ name }) => name).sort()).toEqual([
    ...["bulldog.check.duration", "bulldog.runs", "bulldog.tokens"],
    ...["gen_ai.execute_tool.duration", "gen_ai.invoke_agent.duration"],
  ]);
  expect(collector.requests[0].headers["x-key"]).toBe("for-the-collector");
  expect(collector.requests.map(({ body }) => body).join()).not.toMatch(
    /hunter|Make add|PATH=|add\.test|bulldog-test-/,
  );
  expect(jsonLines(readFileSync(join(world.home, "server.log"), "utf8"))).toContainEqual({
    ...{ time: expect.stringMatching(/^\d{4}-.*Z$/), level: "info", message: "A run ended", issueId, runId },
  });
});

test.runIf(POSTGRES)("a run with more spans than the exporter's queue holds loses none", async () => {
  const collector = await startReceiver();
  const env = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${collector.url}/v1/traces`,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
  };
  const world = new World(undefined, { ...env, OTEL_BSP_SCHEDULE_DELAY: "100" });
  await world.run([[{ flood: "tools", count: 5000 }, ...FIX]]);
  await expect.poll(() => spansAt(collector).some(({ name }) => name === "invoke_agent acp")).toBe(true);
  expect(spansAt(collector).filter(({ name }) => name === "execute_tool read")).toHaveLength(5000);
  await world.bulldog(["stop"]);
  expect(sentTo(collector, "/v1/metrics")).toEqual([]);
});

test.runIf(POSTGRES)("a collector that never answers harms no run and no exit", async () => {
  const collector = await startReceiver(...Array(20).fill("hang"));
  const world = new World(undefined, { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_BSP_SCHEDULE_DELAY: "10" });
  await world.run([FIX]);
  await expect.poll(() => collector.requests[0]?.headers["content-type"]).toBe("application/x-protobuf");
  // A span's name is field 5, which its length follows.
  expect(collector.requests[0].body).toContain("\x2a\x10invoke_agent acp");
  expect(await world.run([FIX])).toMatchObject({ code: 0, basis: "verified" });
  expect((await world.bulldog(["stop"])).code).toBe(0);
});

function scratchTrace(secrets) {
  const folder = mkdtempSync(join(tmpdir(), "bulldog-trace-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "trace.jsonl");
  return { file, trace: openTrace(file, new Redactor(secrets)), read: () => jsonLines(readFileSync(file, "utf8")) };
}

test.each([SECRET, `ghp_${"Q7".repeat(20)}`])(
  "a trace keeps no character of a secret, however frames split it",
  (secret) => {
    for (let size = 1; size <= secret.length; size++) {
      const { trace, read } = scratchTrace([SECRET]);
      for (const delta of ["<< ", ...secret.match(new RegExp(`.{1,${size}}`, "g")), " >>"]) {
        trace("read", JSON.stringify({ method: "delta", params: { itemId: "a", delta } }));
        trace("read", JSON.stringify({ method: "delta", params: { itemId: "b", delta: "other" } }));
        trace("stderr", delta);
      }
      const streams = { a: "", b: "", stderr: "" };
      for (const { frame } of read()) streams[frame.params?.itemId ?? "stderr"] += frame.params?.delta ?? frame;
      for (const text of [streams.a, streams.stderr]) expect(text).toMatch(/^<< \*{0,3}(\[redacted\])+ >>$/);
      expect(streams.b).toMatch(/^(other)+$/);
    }
  },
);

test.runIf(POSTGRES)("a trace cuts large frames and keeps two files of 8 MB", () => {
  const { file, trace, read } = scratchTrace([]);
  for (let n = 0; n < 200; n++) trace("read", JSON.stringify(Array(6).fill("€ ".repeat(10_000))));
  trace("read", `${"[".repeat(20_000)}${"]".repeat(20_000)}`);
  trace("sent", JSON.stringify({ last: true }));
  for (const each of [file, `${file}.1`]) expect(statSync(each).size).toBeLessThan(8_400_000);
  expect(read().at(-1).frame).toEqual({ last: true });
});
