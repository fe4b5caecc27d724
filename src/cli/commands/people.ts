// The commands with which a person talks to an agent.

import { BulldogError } from "../../protocol/errors.ts";
import type { InputReceipt, RequestView } from "../../protocol/people.ts";
import { answerCommand, pendingRequests } from "../../protocol/requests.ts";
import { count } from "../../protocol/text.ts";
import { cursorAfter } from "../../protocol/views.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, canAsk, print, progress } from "../output.ts";
import { parseAnswers, renderRequest } from "../render/questions.ts";
import { captureVariables } from "../request/agent.ts";
import { followToVerdict, printVerdict } from "../watch.ts";

function describeDelivery({ message, issue: { key, path } }: InputReceipt): string {
  if (message?.delivery === "steered") return "Steered: the agent has it in its current turn.";
  if (message && message.delivery !== "queued") return "Delivered: the agent has it.";
  if (path?.kind === "running") return "Queued: the agent gets it after this turn, and is not done before that.";
  const waits = path?.kind === "interaction" ? ` It is waiting for \`bulldog answer ${key}\`.` : "";
  return `Queued: the agent gets it in its next run.${waits}`;
}

function printReceipt(receipt: InputReceipt, options: CommonOptions, text: string): void {
  const { message, issue } = receipt;
  print(options, { ...issue.summary, messageId: message?.id ?? null, delivery: message?.delivery ?? null }, text);
}

export async function say(name: string, words: string[], options: CommonOptions): Promise<void> {
  const client = await connect();
  const { id, spec } = await client.getIssue(name);
  const receipt = await client.say(id, { text: words.join(" "), variables: captureVariables(spec, true) });
  printReceipt(receipt, options, describeDelivery(receipt));
}

export async function interrupt(name: string, words: string[], options: CommonOptions): Promise<void> {
  const receipt = await (await connect()).interrupt(name, words.length > 0 ? { text: words.join(" ") } : {});
  const next = receipt.message
    ? "Its next turn starts with your message."
    : `It waits for \`bulldog say ${receipt.issue.key} TEXT\`.`;
  printReceipt(receipt, options, `Interrupting the agent. ${next}`);
}

const showRequest = (key: string, request: RequestView): void =>
  progress(`${renderRequest(request)}\n${answerCommand(key, request)}`);

function pick(key: string, requests: RequestView[], wanted = ""): RequestView {
  const [request, ...others] = requests.filter(({ id }) => id.startsWith(wanted));
  if (request && others.length === 0) return request;
  if (!request) {
    const what = wanted ? `no open request ${wanted}` : "no open question";
    throw new BulldogError(
      "wrong_state",
      `Issue ${key} has ${what}. To send a message, use \`bulldog say ${key} TEXT\`.`,
    );
  }
  for (const each of requests) showRequest(key, each);
  throw new BulldogError(
    "bad_usage",
    `Issue ${key} has ${count(requests.length, "open request")}. Name one with --request.`,
  );
}

export async function answer(
  name: string,
  words: string[],
  options: CommonOptions & { request?: string; detach?: boolean; as?: string },
): Promise<void> {
  const client = await connect();
  const before = await client.getIssue(name);
  const requests = pendingRequests(before.interactions);
  const { id, key, path } = before;
  const variables = captureVariables(before.spec, true);
  if (words.length === 0) {
    if (requests.length > 0 && canAsk()) return followToVerdict(client, key, options, cursorAfter(before));
    showRequest(key, pick(key, requests, options.request));
    throw new BulldogError("bad_usage", "Give the answer after the issue.");
  }
  const isBlocker = requests.length === 0 && path?.kind === "blocker" && !options.request;
  const request = isBlocker ? undefined : pick(key, requests, options.request);
  const { issue } = request
    ? await client.answer(id, {
        requestId: request.id,
        answers: parseAnswers(request, words),
        variables,
        by: options.as,
      })
    : await client.say(id, { text: words.join(" "), variables });
  if (options.detach) printVerdict(issue, options);
  else await followToVerdict(client, key, options, cursorAfter(before));
}
