import { type Command, Option } from "commander";
import { declare, define } from "./define.ts";

const stacks = () => import("../commands/agentcore.ts");

export function addAgentCore(program: Command): void {
  const group = declare(
    program,
    "agentcore",
    "make, test and remove the AWS stack of a hosted agent",
    "probe --region us-east-1",
  );
  const add = (name: "provision" | "probe" | "destroy", does: string, flags = ""): Command =>
    define(group, stacks, name, does, `--region us-east-1${flags}`)
      .option("--stack <name>", "the CloudFormation stack", "bulldog-agentcore")
      .addOption(new Option("--region <name>", "its region").env("AWS_REGION"))
      .option("--base-url <url>", "a custom endpoint for AWS");
  add("provision", "create or update the stack", " --model us.anthropic.claude-sonnet-4-6 --dry-run")
    .requiredOption("--model <id>", "a Bedrock model or inference profile")
    .option("--dry-run", "validate the template, say what would happen, and change nothing");
  add("probe", "check that this machine's workload identity can read the stack's harness");
  add("destroy", "delete the stack", " --yes").option("--yes", "confirm it");
}
