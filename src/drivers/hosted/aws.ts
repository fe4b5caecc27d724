// How Bulldog reaches AWS: by a workload's identity, with errors told by their names.
import { setTimeout as sleep } from "node:timers/promises";
import { loadOptional } from "../../host/optional.ts";
import { BulldogError } from "../../protocol/errors.ts";
import type { Variables } from "../../protocol/issue.ts";
import type { ProviderError } from "../failures.ts";

export interface AwsSdks {
  "client-bedrock-agentcore": typeof import("@aws-sdk/client-bedrock-agentcore");
  "client-bedrock-agentcore-control": typeof import("@aws-sdk/client-bedrock-agentcore-control");
  "client-cloudformation": typeof import("@aws-sdk/client-cloudformation");
  "credential-providers": typeof import("@aws-sdk/credential-providers");
}

export function loadAws<Name extends keyof AwsSdks>(name: Name): AwsSdks[Name] {
  const needed = new Set([
    name,
    "client-bedrock-agentcore",
    "client-bedrock-agentcore-control",
    "credential-providers",
  ]);
  return loadOptional(
    `@aws-sdk/${name}`,
    undefined,
    [...needed].map((each) => `@aws-sdk/${each}`),
  );
}

const CAUSES: Record<string, string> = {
  ...{ AccessDeniedException: "unauthorized", UnauthorizedException: "unauthorized" },
  ...{ ExpiredTokenException: "unauthorized", UnrecognizedClientException: "unauthorized" },
  ...{ InvalidIdentityTokenException: "unauthorized", AccessDenied: "unauthorized" },
  ...{ CredentialsProviderError: "unauthorized" },
  ...{ ThrottlingException: "rate_limit", ThrottledException: "rate_limit", ServiceQuotaExceededException: "quota" },
};

/** An error of the model comes inside the runtime's own, which names it in this form. */
const WRAPPED = /An error occurred \((\w+)\)/;

export function explainAws({ name, message }: Error): ProviderError {
  // A stream gives the same names with a small first letter.
  const cause = CAUSES[name.replace(/^./, (first) => first.toUpperCase())] ?? CAUSES[WRAPPED.exec(message)?.[1] ?? ""];
  return {
    message: `AWS: ${name}: ${message}${cause === "unauthorized" ? " Check the role and its policy." : ""}`,
    cause,
  };
}

/** A session takes no call while its microVM starts or stops, which outlasts the SDK's own retries. */
export async function whenFree<Result>(call: () => Promise<Result>): Promise<Result> {
  for (const deadline = Date.now() + 30_000; ; await sleep(500)) {
    try {
      return await call();
    } catch (error) {
      if ((error as Error).name !== "RetryableConflictException" || Date.now() > deadline) throw error;
    }
  }
}

/** The SDK's default chain is never used for a run, because it takes static keys first. */
export function workloadIdentity(
  login: Variables,
  region: string,
): ReturnType<AwsSdks["credential-providers"]["fromTokenFile"]> {
  const { fromTokenFile, fromHttp } = loadAws("credential-providers");
  const { AWS_WEB_IDENTITY_TOKEN_FILE: webIdentityTokenFile, AWS_ROLE_ARN: roleArn } = login;
  if (webIdentityTokenFile && roleArn) {
    const clientConfig = { region, endpoint: login.AWS_ENDPOINT_URL_STS };
    const assume = fromTokenFile({ webIdentityTokenFile, roleArn, roleSessionName: "bulldog", clientConfig });
    return (properties) =>
      assume(properties).catch((cause) => {
        if (!cause.path) throw cause;
        throw new BulldogError("provider_login", `AWS_WEB_IDENTITY_TOKEN_FILE cannot be read: ${cause.message}`);
      });
  }
  if (login.AWS_CONTAINER_CREDENTIALS_FULL_URI || login.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI)
    return fromHttp({
      awsContainerCredentialsFullUri: login.AWS_CONTAINER_CREDENTIALS_FULL_URI,
      awsContainerCredentialsRelativeUri: login.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI,
      awsContainerAuthorizationTokenFile: login.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE,
    });
  throw new BulldogError(
    "provider_login",
    "AgentCore takes a workload identity, and never static keys. Set AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE, or run in a container that has a role.",
  );
}
