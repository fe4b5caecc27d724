// The stack commands, through the real SDK against a stand-in for CloudFormation.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { TEMPLATE } from "../../src/drivers/hosted/stack.ts";
import { HARNESSES } from "../support/suites.ts";
import { World } from "../support/world.ts";
import { ARN, Aws } from "./aws.ts";

const MODEL = ["--model", "us.maker.model-1"];

async function account() {
  const aws = await new Aws().start();
  const world = new World(null, { ...aws.env, AWS_REGION: "us-east-1" });
  const line = (args) => ["agentcore", ...args, "--base-url", aws.url];
  return { aws, json: (...args) => world.json(line(args)), text: (args, env) => world.bulldog(line(args), { env }) };
}

describe.runIf(HARNESSES)("bulldog agentcore", () => {
  test("provisions, probes, updates and destroys its own stack", async () => {
    const { aws, json, text } = await account();
    aws.faults = [{ on: /DescribeStacks/, status: 400, type: "Throttling", isXml: true, times: 1 }];
    expect(await json("provision", ...MODEL, "--dry-run")).toMatchObject({ code: 0, plan: "create" });
    expect(aws.changes).toEqual([]);
    expect(await json("provision", ...MODEL)).toMatchObject({ code: 0, harnessArn: ARN });
    const declared = readFileSync(TEMPLATE, "utf8")
      .split("Resources:")[0]
      .match(/(?<=^ {2})\w+/gm);
    const given = aws.stacks.at(-1).Parameters;
    expect(given.map(({ ParameterKey }) => ParameterKey)).toEqual(declared);
    expect(given.map((each) => each.ParameterValue)).toEqual(["bulldog_agentcore", MODEL[1], "maker.model-1"]);
    expect(await json("probe")).toMatchObject({ code: 0, version: "3", model: "model-1" });
    expect(await json("provision", ...MODEL)).toMatchObject({ plan: "keep" });
    expect(await json("provision", "--model", "maker.model-2")).toMatchObject({ plan: "update" });
    expect(await text(["destroy"])).toMatchObject({ code: 2, stderr: expect.stringContaining("Add --yes") });
    expect(await json("destroy", "--yes")).toMatchObject({ code: 0, deleted: true });
    expect(aws.changes).toEqual(["CreateStack", "UpdateStack", "DeleteStack"]);
  });

  test("touches no stack without its tag, takes no static key, and names the cause of a failure", async () => {
    const { aws, text } = await account();
    for (const args of [["provision", ...MODEL], ["probe"], ["destroy", "--yes"]])
      expect((await text([...args, "--stack", "third"])).stderr).toContain("is not Bulldog's and was left alone");
    const keys = { AWS_ACCESS_KEY_ID: "ASIADUMMY", AWS_SECRET_ACCESS_KEY: "dummy" };
    expect((await text(["provision", ...MODEL], keys)).stderr).toContain("Static AWS keys are refused");
    expect(aws.changes).toEqual([]);
    aws.failsWith = "No such model";
    const failed = await text(["provision", ...MODEL]);
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining("Harness: No such model") });
    expect((await text(["provision", ...MODEL])).stderr).toContain("Run `bulldog agentcore destroy`");
  });
});
