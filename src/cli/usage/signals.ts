import type { Command } from "commander";
import { collect, declare, define } from "./define.ts";

export function addSignals(program: Command): void {
  const from = (): Promise<typeof import("../commands/webhooks.ts")> => import("../commands/webhooks.ts");
  const webhook = declare(
    program,
    "webhook",
    "call an address when an issue needs you, ends or fails",
    "webhook add https://example.com/bulldog",
  );
  define(webhook, "add", {
    usage: "add <url>",
    does: "add an address, and print its signing secret once",
    example: "webhook add https://example.com/bulldog --event issue.needs_person",
    from,
  }).option(
    "--event <type>",
    "only issue.needs_person, issue.done, issue.failed or issue.cancelled (repeatable)",
    collect,
  );
  define(webhook, "ls", { usage: "ls", does: "list webhooks", example: "webhook ls", from }).alias("list");
  define(webhook, "deliveries", {
    usage: "deliveries",
    does: "list the latest deliveries",
    example: "webhook deliveries --failed",
    from,
  }).option("--failed", "only those whose last attempt failed");
  const acts = { test: "send a test event", retry: "send all that it has missed, now", rm: "remove a webhook" };
  for (const name of ["test", "retry", "rm"] as const)
    define(webhook, name, {
      usage: `${name} <id>`,
      does: acts[name],
      example: `webhook ${name} wh_5f2c81d09a3e`,
      from,
    });
  define(program, "trace", {
    usage: "trace <issue>",
    does: "print the harness's raw frames, for an issue started with --trace",
    example: "trace k3f9x2",
    from: () => import("../commands/trace.ts"),
  });
}
