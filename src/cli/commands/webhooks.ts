import { count } from "../../protocol/text.ts";
import type { WebhookEvent } from "../../protocol/webhooks.ts";
import { connect } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { type CommonOptions, print, printTable } from "../output.ts";

export async function add(url: string, options: CommonOptions & { event?: WebhookEvent[] }): Promise<void> {
  const added = await (await connect()).addWebhook({ url, events: options.event });
  const lines = [
    `Added ${added.id}. Its signing secret is shown only now:`,
    added.secret,
    `Try it: bulldog webhook test ${added.id}`,
  ];
  print(options, added, lines.join("\n"));
}

export async function ls(options: CommonOptions): Promise<void> {
  const webhooks = await (await connect()).listWebhooks();
  const rows = webhooks.map(({ id, state, url, events }) => [id, state, url, events.join(", ")]);
  const none = "No webhooks yet. Try `bulldog webhook add --help`.";
  printTable(options, webhooks, ["WEBHOOK", "STATE", "ADDRESS", "EVENTS"], rows, none);
}

export async function deliveries(options: CommonOptions & { failed?: boolean }): Promise<void> {
  const all = await (await connect()).listDeliveries(options);
  const rows = all.map(({ webhookId, issueKey, type, state, attempts, nextAttemptAt, error }) => [
    webhookId,
    issueKey,
    type,
    state,
    String(attempts),
    nextAttemptAt ?? "",
    error ?? "",
  ]);
  printTable(options, all, ["WEBHOOK", "ISSUE", "EVENT", "STATE", "TRIES", "NEXT", "ERROR"], rows);
}

export async function test(id: string, options: CommonOptions): Promise<void> {
  const outcome = await (await connect()).testWebhook(id);
  print(options, outcome, outcome.error ?? "The receiver took it.");
  if (outcome.error) process.exitCode = EXIT.failed;
}

export async function retry(id: string, options: CommonOptions): Promise<void> {
  const outcome = await (await connect()).retryWebhook(id);
  print(options, outcome, `Sending ${count(outcome.queued, "event")} again.`);
}

export async function rm(id: string, options: CommonOptions): Promise<void> {
  print(options, await (await connect()).removeWebhook(id), `Removed ${id}.`);
}
