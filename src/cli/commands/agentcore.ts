import type { Stack } from "@aws-sdk/client-cloudformation";
import * as z from "zod";
import { explainAws } from "../../drivers/hosted/aws.ts";
import { OwnedStack, type StackAddress, TEMPLATE } from "../../drivers/hosted/stack.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { parseFlags } from "../flags.ts";
import { type CommonOptions, inert, print, progress } from "../output.ts";
import { freeze } from "../request/hosted.ts";

const address = z.object({
  stack: z
    .string()
    .regex(/^[A-Za-z][A-Za-z0-9-]{0,39}$/, "Expected a letter, then up to 39 letters, digits and dashes"),
  region: z.string("Name a region, or set AWS_REGION").regex(/^[a-z0-9-]+$/, "Expected a region, such as us-east-1"),
  baseUrl: z.url().optional(),
});

type Options = CommonOptions & StackAddress;

async function withStack(options: Options, work: (owned: OwnedStack) => Promise<void>): Promise<void> {
  await work(new OwnedStack(parseFlags(address, options))).catch((cause) => {
    throw cause instanceof BulldogError
      ? cause
      : new BulldogError("stack_failed", explainAws(cause).message, { cause });
  });
}

function outputsOf(stack?: Stack): { harnessArn?: string; policyArn?: string } {
  const output = (key: string): string | undefined =>
    stack?.Outputs?.find(({ OutputKey }) => OutputKey === key)?.OutputValue;
  return { harnessArn: output("HarnessArn"), policyArn: output("CallerPolicyArn") };
}

export function provision(options: Options & { model: string; dryRun?: boolean }): Promise<void> {
  const { stack: name, region, model, dryRun = false } = options;
  return withStack(options, async (owned) => {
    if (!dryRun) progress(`Provisioning ${name} in ${region}. This can take minutes.`);
    const { plan, stack } = await owned.provision(model, dryRun);
    const outputs = outputsOf(stack);
    const text = dryRun
      ? `This would ${plan} the stack ${name} in ${region}, for ${model}, from ${TEMPLATE}. Nothing was changed.`
      : `The stack ${name} is ready. Attach ${outputs.policyArn} to the role that Bulldog runs as, then:\n  bulldog agent add ${name} --harness agentcore --hosted harness=${outputs.harnessArn}`;
    print(options, { stack: name, plan, dryRun, ...outputs }, inert(text));
  });
}

/** Reads the harness as a run would, and calls no model. */
export function probe(options: Options): Promise<void> {
  return withStack(options, async (owned) => {
    const stack = await owned.findSound();
    if (!stack)
      throw new BulldogError("not_found", `There is no stack ${options.stack}. Run \`bulldog agentcore provision\`.`);
    const outputs = outputsOf(stack);
    const { version, model } = await freeze("agentcore", { harness: outputs.harnessArn ?? "" }, options.baseUrl);
    const text = `${outputs.harnessArn} is ready: version ${version}, with ${model}.`;
    print(options, { stack: options.stack, status: stack.StackStatus, ...outputs, version, model }, inert(text));
  });
}

export function destroy(options: Options & { yes?: boolean }): Promise<void> {
  const { stack: name, yes } = options;
  return withStack(options, async (owned) => {
    const stack = await owned.find();
    if (stack && !yes)
      throw new BulldogError("bad_usage", `This deletes ${name} with its sessions and conversations. Add --yes.`);
    if (stack) await owned.destroy(stack);
    print(options, { stack: name, deleted: Boolean(stack) }, stack ? `Deleted ${name}.` : `There is no stack ${name}.`);
  });
}
