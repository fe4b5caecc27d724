import { expect, it } from "vitest";
import { renderMarkdown } from "../../src/cli/render/markdown.ts";
import { Desk, proofOf, receipt, reportOf } from "../support/desk.ts";

const HOSTILE = [
  ...["```", "````", "`".repeat(9), "~~~", "@octocat <img src=x> <!-- \u001b[2J", "[Boss](agent://1)"],
  ...["Fixes #12", "CLOSED: a/b#3", "resolve https://github.com/a/b/issues/4", "fix GH-5"],
].join("\n");

async function bodyOf(spec, report, fields) {
  const desk = await Desk.open();
  await desk.issue(spec);
  return renderMarkdown(await desk.play(report, fields));
}

it("keeps whatever an agent wrote as text", async () => {
  const proof = proofOf("failed", { changes: [{ path: HOSTILE, operation: "modify" }] });
  proof.receipts[1].output = HOSTILE;
  const body = await bodyOf({ task: HOSTILE, limits: { attempts: 1 } }, reportOf("done", { summary: HOSTILE }), {
    proof,
  });
  const outside = body.replace(/^````text\n.*?^ {0,3}`{4,} *$/gms, "");
  expect(outside).toMatch(/^### Bulldog: stopped(\s+\*\*\w+\*\*)+\s+Issue `\w+`: 1 attempt\.$/);
  expect(body).not.toMatch(/(fix(es)?|closed:|resolve) \S*\d|\]\(agent/i);
  expect(body).not.toContain("\u001b");
  expect(body.replaceAll("\u2060", "")).toContain(HOSTILE.replace("\u001b[2J", ""));
});

it("stays within GitHub's limit for a body", async () => {
  const checks = Array.from({ length: 50 }, (_, at) => `${at}${"`".repeat(9000)}`);
  const receipts = checks.map((command) => ({ ...receipt("result", "failed"), command }));
  const verification = [{ commandOrCheck: "x".repeat(900), status: "passed" }];
  const spec = { task: "é".repeat(400_000), checks, limits: { attempts: 1 } };
  const body = await bodyOf(spec, reportOf("done", { verification }), { proof: proofOf(null, { receipts }) });
  expect(body.length).toBeLessThan(65_536);
  expect(body).toMatch(/\*\*Evidence\*\*.*cut from.*\*\*Changes\*\*/s);
});
