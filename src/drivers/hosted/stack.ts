// The CloudFormation stack of an AgentCore harness. Nothing here reads past, changes or deletes a stack without the tag.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { CloudFormation, Stack } from "@aws-sdk/client-cloudformation";
import { PACKAGE_ROOT } from "../../host/install.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { loadAws } from "./aws.ts";

export const TEMPLATE: string = join(PACKAGE_ROOT, "deploy/agentcore.yaml");
const OWNER = { Key: "bulldog:owner", Value: "agentcore" };
/** The digest of the template and parameters that the stack was last given. */
const DIGEST_TAG = "bulldog:digest";
const SOUND = ["CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE"];

export interface StackAddress {
  stack: string;
  region: string;
  baseUrl?: string;
}

export type Plan = "create" | "update" | "keep";

const tagOf = ({ Tags = [] }: Stack, key: string): string | undefined => Tags.find(({ Key }) => Key === key)?.Value;

export class OwnedStack {
  readonly #name: string;
  readonly #client: CloudFormation;

  constructor({ stack, region, baseUrl }: StackAddress) {
    // A person's short-lived login will do here, such as an SSO profile.
    const find = loadAws("credential-providers").fromNodeProviderChain({ clientConfig: { region } });
    const credentials: typeof find = async (properties) => {
      const found = await find(properties);
      if (found.sessionToken) return found;
      throw new BulldogError("provider_login", "Static AWS keys are refused. Assume a role, or use `aws sso login`.");
    };
    this.#name = stack;
    this.#client = new (loadAws("client-cloudformation").CloudFormation)({ region, credentials, endpoint: baseUrl });
  }

  /** Whatever follows names the stack by its id, so it cannot meet another that has taken the name since. */
  async find(): Promise<Stack | undefined> {
    // Asked for by name, a missing stack is an error that only its words tell from others.
    for await (const { Stacks = [] } of loadAws("client-cloudformation").paginateDescribeStacks(
      { client: this.#client },
      {},
    )) {
      const stack = Stacks.find(({ StackName }) => StackName === this.#name);
      if (!stack) continue;
      if (tagOf(stack, OWNER.Key) === OWNER.Value) return stack;
      const message = `The stack ${this.#name} lacks the tag ${OWNER.Key}=${OWNER.Value}, so it is not Bulldog's and was left alone. Choose another --stack.`;
      throw new BulldogError("stack_foreign", message);
    }
    return undefined;
  }

  /** The stack, if it can be used or updated. */
  async findSound(): Promise<Stack | undefined> {
    const stack = await this.find();
    if (!stack || SOUND.includes(stack.StackStatus ?? "")) return stack;
    const next = stack.StackStatus?.endsWith("IN_PROGRESS") ? "Wait for that" : "Run `bulldog agentcore destroy`";
    throw new BulldogError("stack_failed", `The stack ${this.#name} is ${stack.StackStatus}. ${next}, and try again.`);
  }

  async provision(model: string, isDry: boolean): Promise<{ plan: Plan; stack?: Stack }> {
    const TemplateBody = readFileSync(TEMPLATE, "utf8");
    const given = {
      Name: this.#name.replaceAll("-", "_"),
      ModelId: model,
      // An inference profile is a foundation model's id behind the name of a group of regions.
      FoundationModelId: model.replace(/^(global|us|us-gov|eu|apac|jp|au|ca)\./, ""),
    };
    const digest = hash("sha256", JSON.stringify(given) + TemplateBody);
    const old = await this.findSound();
    const plan = !old ? "create" : tagOf(old, DIGEST_TAG) === digest ? "keep" : "update";
    await this.#client.validateTemplate({ TemplateBody });
    if (isDry || plan === "keep") return { plan, stack: old };
    const request = {
      TemplateBody,
      Parameters: Object.entries(given).map(([ParameterKey, ParameterValue]) => ({ ParameterKey, ParameterValue })),
      Tags: [...(old?.Tags ?? [OWNER]).filter(({ Key }) => Key !== DIGEST_TAG), { Key: DIGEST_TAG, Value: digest }],
      Capabilities: ["CAPABILITY_IAM" as const],
      ClientRequestToken: `bulldog-${crypto.randomUUID()}`,
    };
    const { StackId } = old
      ? await this.#client.updateStack({ ...request, StackName: old.StackId })
      : await this.#client.createStack({ ...request, StackName: this.#name });
    return { plan, stack: await this.#reach(StackId, `${plan.toUpperCase()}_COMPLETE`, request.ClientRequestToken) };
  }

  async destroy({ StackId }: Stack): Promise<void> {
    const ClientRequestToken = `bulldog-${crypto.randomUUID()}`;
    await this.#client.deleteStack({ StackName: StackId, ClientRequestToken });
    await this.#reach(StackId, "DELETE_COMPLETE", ClientRequestToken);
  }

  /** The events of one operation bear its token, and the oldest failure among them is the cause. */
  async #reach(StackName: string | undefined, wanted: string, token: string): Promise<Stack> {
    const client = this.#client;
    for (let poll = 0; ; poll++) {
      const [stack] = (await client.describeStacks({ StackName })).Stacks ?? [];
      if (stack?.StackStatus === wanted) return stack;
      if (!stack?.StackStatus?.endsWith("IN_PROGRESS")) {
        let cause = stack?.StackStatusReason ?? "";
        const pages = loadAws("client-cloudformation").paginateDescribeStackEvents({ client }, { StackName });
        for await (const { StackEvents = [] } of pages)
          for (const event of StackEvents)
            if (event.ClientRequestToken === token && event.ResourceStatus?.endsWith("FAILED"))
              cause = `${event.LogicalResourceId}: ${event.ResourceStatusReason}`;
        throw new BulldogError("stack_failed", `The stack ${this.#name} is ${stack?.StackStatus}. ${cause}`);
      }
      await sleep(Math.min(250 * 2 ** poll, 5000));
    }
  }
}
