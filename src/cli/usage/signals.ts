import type { Command } from "commander";
import { collect, declare, define } from "./define.ts";

const trace = () => import("../commands/trace.ts");
const webhooks = () => import("../commands/webhooks.ts");

export function addSignals(program: Command): void {
  const webhook = declare(
    program,
    "webhook",
    "call an address when an issue needs you, ends or fails",
    "add https://example.com/bulldog",
  );
  define(
    webhook,
    webhooks,
    "add <url>",
    "add an address, and print its signing secret once",
    "https://example.com/bulldog --event issue.needs_person",
  ).option(
    "--event <type>",
    "only issue.needs_person, issue.done, issue.failed or issue.cancelled (repeatable)",
    collect,
  );
  define(webhook, webhooks, "ls", "list webhooks").alias("list");
  define(webhook, webhooks, "deliveries", "list the latest deliveries", "--failed").option(
    "--failed",
    "only those whose last attempt failed",
  );
  define(webhook, webhooks, "test <id>", "send a test event", "wh_5f2c81d09a3e");
  define(webhook, webhooks, "retry <id>", "send all that it has missed, now", "wh_5f2c81d09a3e");
  define(webhook, webhooks, "rm <id>", "remove a webhook", "wh_5f2c81d09a3e");
  define(
    program,
    trace,
    "trace <issue>",
    "print the harness's raw frames, for an issue started with --trace",
    "k3f9x2",
  );
}
