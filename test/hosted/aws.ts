// A stand-in for STS, AgentCore and CloudFormation, written from the models of the AWS SDK and AgentCore's guide.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { onTestFinished } from "vitest";
import { StandIn, USED } from "./stand-in.ts";

const PREFIX = "arn:aws:bedrock-agentcore:us-east-1:123456789012";
export const ARN = `${PREFIX}:harness/bulldog-abcdefghij`;
const TOKEN = "dummy-web-identity";
const ROLE = { AccessKeyId: "ASIADUMMY", SecretAccessKey: "dummy", Expiration: "2099-01-01T00:00:00Z" };
const PAGE = 2;

function number(bytes, value) {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntBE(value, 0, bytes);
  return buffer;
}

/** One message of AWS's binary event stream. */
function frame(kind, type, payload) {
  const named = { ":message-type": kind, [`:${kind}-type`]: type, ":content-type": "application/json" };
  const headers = Buffer.concat(
    Object.entries(named).flatMap(([name, value]) => [
      ...[number(1, name.length), Buffer.from(name), number(1, 7), number(2, value.length), Buffer.from(value)],
    ]),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const sealed = (bytes) => Buffer.concat([bytes, number(4, crc32(bytes))]);
  const prelude = sealed(Buffer.concat([number(4, 16 + headers.length + body.length), number(4, headers.length)]));
  return sealed(Buffer.concat([prelude, headers, body]));
}

function xml(value) {
  if (Array.isArray(value)) return value.map((each) => `<member>${xml(each)}</member>`).join("");
  if (typeof value !== "object") return value;
  return Object.entries(value)
    .map(([key, each]) => (each === undefined ? "" : `<${key}>${xml(each)}</${key}>`))
    .join("");
}

function page(all, token) {
  const from = Number(token ?? 0);
  return [all.slice(from, from + PAGE), from + PAGE < all.length ? String(from + PAGE) : undefined];
}

export class Aws extends StandIn {
  version = 3;
  allowedTools = ["*"];
  stacks = ["first", "second", "third"].map((StackName) => ({ StackName, StackStatus: "CREATE_COMPLETE" }));
  /** The CloudFormation actions that changed something. */
  changes = [];
  failsWith;

  async start() {
    await super.start();
    const folder = mkdtempSync(join(tmpdir(), "bulldog-token-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, "token"), TOKEN);
    this.env = {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ENDPOINT_URL_STS: this.url,
      AWS_ROLE_ARN: "arn:aws:iam::123456789012:role/runner",
      AWS_WEB_IDENTITY_TOKEN_FILE: join(folder, "token"),
    };
    return this;
  }

  get flags() {
    return ["--base-url", this.url, "--hosted", `harness=${ARN}`];
  }

  drift() {
    this.version += 1;
  }

  forget() {
    this.sessions.clear();
  }

  stateOf({ isUp, events }) {
    return isUp ? "running" : events.length > 0 ? "halted" : "released";
  }

  refuse(response, { status, type, message = "Refused.", isXml }) {
    if (isXml) response.writeHead(status).end(xml({ ErrorResponse: { Error: { Code: type, Message: message } } }));
    else response.writeHead(status, { "x-amzn-errortype": type }).end(JSON.stringify({ message }));
  }

  serve({ line, query, headers, body }, response) {
    const refuse = (status, type, message) => this.refuse(response, { status, type, message });
    if (line === "GET /container") return { ...ROLE, Token: "dummy" };
    const form = new URLSearchParams(line === "POST /" ? body : "");
    const Action = form.get("Action");
    const reply = (result) => void response.end(xml({ [`${Action}Response`]: { [`${Action}Result`]: result } }));
    if (Action === "AssumeRoleWithWebIdentity")
      return form.get("WebIdentityToken") === TOKEN
        ? reply({ Credentials: { ...ROLE, SessionToken: "dummy" } })
        : this.refuse(response, { status: 400, type: "InvalidIdentityToken", isXml: true });
    if (!headers.authorization?.includes(`Credential=${ROLE.AccessKeyId}/`))
      return refuse(403, "AccessDeniedException");
    if (Action) return reply(this.#cloudFormation(Action, form));
    if (line === "GET /harnesses/bulldog-abcdefghij") {
      const harness = {
        arn: ARN,
        status: "READY",
        harnessVersion: String(this.version),
        allowedTools: this.allowedTools,
      };
      const memory = { agentCoreMemoryConfiguration: { arn: `${PREFIX}:memory/bulldog-0123456789` } };
      const tools = [
        { type: "agentcore_browser", name: "browser" },
        { type: "inline_function", name: "not_ours" },
      ];
      return { harness: { ...harness, memory, tools, model: { bedrockModelConfig: { modelId: "model-1" } } } };
    }
    const [, inMemory, eventId] =
      /^\w+ \/memories\/bulldog-\d+\/actor\/(.+)\/sessions\/\1(?:\/events\/(.+))?$/.exec(line) ?? [];
    const id = inMemory ?? headers["x-amzn-bedrock-agentcore-runtime-session-id"];
    if (line === "POST /harnesses/invoke" && query.get("harnessArn") === ARN && id.length >= 33)
      return this.#invoke(id, JSON.parse(body), response);
    const session = this.sessions.get(id);
    if (line === `POST /runtimes/${ARN}/stopruntimesession` && session?.isUp) {
      session.isUp = false;
      session.stream?.destroy();
      return {};
    }
    if (!inMemory || !session) return refuse(404, "ResourceNotFoundException");
    if (eventId) session.events = session.events.filter((each) => each !== eventId);
    const [ids, nextToken] = page(session.events, JSON.parse(body || "{}").nextToken);
    return eventId ? { eventId } : { events: ids.map((eventId) => ({ eventId })), nextToken };
  }

  #invoke(id, request, response) {
    const session = this.sessions.get(id) ?? { events: [] };
    const [first, last = first] = request.messages.map(({ content }) => content[0]);
    if (last.toolResult?.toolUseId !== first.toolUse?.toolUseId || (session.isUp && session.isBusy))
      return this.refuse(response, { status: 400, type: "ValidationException" });
    this.sessions.set(id, Object.assign(session, { request, isUp: true, isBusy: true, stream: response }));
    session.events.push(`1#${crypto.randomUUID()}`);
    this.heard.push(last.text ?? last.toolResult.content[0].text);
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    const send = (type, payload) => response.write(frame("event", type, payload));
    const block = (start, ...deltas) => {
      if (start) send("contentBlockStart", { contentBlockIndex: 1, start });
      for (const delta of deltas) send("contentBlockDelta", { contentBlockIndex: start ? 1 : 0, delta });
      send("contentBlockStop", { contentBlockIndex: start ? 1 : 0 });
    };
    const end = (bytes) => {
      Object.assign(session, { isBusy: false, stream: undefined });
      response.end(bytes);
    };
    for (let left = request.maxIterations; left > 0; left--) {
      const { text, shell, call, hang, drop, error, stopReason } = this.steps.shift() ?? {};
      if (error) return end(frame("exception", error.type, { message: error.message }));
      send("messageStart", { role: "assistant" });
      if (text) block(undefined, { text });
      if (hang) return;
      const allowed = request.allowedTools ?? this.allowedTools;
      if (call && !allowed.includes("*") && !allowed.includes(`@*/${call[0]}`))
        return end(frame("event", "messageStop", { stopReason: "end_turn" }));
      const [name, input] = call ?? (shell ? ["shell", { command: shell }] : []);
      const [toolUseId, json] = [`tooluse_${crypto.randomUUID()}`, JSON.stringify(input)];
      const halves = name && [json.slice(0, 5), json.slice(5)].map((input) => ({ toolUse: { input } }));
      if (name) block({ toolUse: { toolUseId, name, type: "tool_use" } }, ...halves);
      if (drop) return void response.write("", () => response.destroy());
      send("messageStop", { stopReason: stopReason ?? (name ? "tool_use" : "end_turn") });
      send("metadata", { usage: { inputTokens: USED.input, outputTokens: USED.output }, metrics: { latencyMs: 1 } });
      if (!shell) return end();
      send("messageStart", { role: "user" });
      block({ toolResult: { toolUseId, status: "success" } }, { toolResult: [{ text: "shell output" }] });
      send("messageStop", { stopReason: "tool_result" });
    }
    end(frame("event", "messageStop", { stopReason: "max_iterations_exceeded" }));
  }

  #cloudFormation(action, form) {
    const list = (name, ...fields) =>
      [1, 2, 3, 4]
        .map((n) => Object.fromEntries(fields.map((field) => [field, form.get(`${name}.member.${n}.${field}`)])))
        .filter((each) => each[fields[0]]);
    const name = form.get("StackName");
    if (action === "CreateStack") this.stacks.push({ StackName: name, StackId: `id/${name}` });
    const stack = this.stacks.findLast(({ StackId }) => StackId === (action === "CreateStack" ? `id/${name}` : name));
    if (/^(Create|Update|Delete)Stack$/.test(action)) {
      const verb = action.slice(0, 6).toUpperCase();
      this.changes.push(action);
      this.token = form.get("ClientRequestToken");
      this.next = this.failsWith ? "ROLLBACK_COMPLETE" : `${verb}_COMPLETE`;
      stack.StackStatus = `${verb}_IN_PROGRESS`;
      if (verb !== "DELETE")
        Object.assign(stack, {
          Tags: list("Tags", "Key", "Value"),
          Parameters: list("Parameters", "ParameterKey", "ParameterValue"),
          Outputs: Object.entries({ HarnessArn: ARN, CallerPolicyArn: "policy" }).map(([OutputKey, OutputValue]) => ({
            OutputKey,
            OutputValue,
          })),
        });
      return { StackId: stack.StackId };
    }
    if (action === "DescribeStackEvents") {
      const failed = (ResourceStatusReason, ClientRequestToken = this.token) => ({
        ...{ LogicalResourceId: "Harness", ResourceStatus: "CREATE_FAILED", ResourceStatusReason, ClientRequestToken },
      });
      const all = [failed("Cancelled"), failed("Cancelled"), failed(this.failsWith), failed("Long ago", "another")];
      const [StackEvents, NextToken] = page(all, form.get("NextToken"));
      return { StackEvents, NextToken };
    }
    if (action !== "DescribeStacks") return {};
    if (stack) {
      const Stacks = [{ ...stack }];
      stack.StackStatus = this.next;
      return { Stacks };
    }
    const live = this.stacks.filter(({ StackStatus }) => StackStatus !== "DELETE_COMPLETE");
    const [Stacks, NextToken] = page(live, form.get("NextToken"));
    return { Stacks, NextToken };
  }
}
