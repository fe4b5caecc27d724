import { type Command, Option } from "commander";
import { collect, define } from "./define.ts";
import { addExposure } from "./exposure.ts";

export function addTeam(program: Command): void {
  const serve = define(program, "serve", {
    usage: "serve",
    does: "run one replica of a team server, in the foreground",
    example: "serve --database-url postgres://bulldog@localhost/bulldog",
    from: () => import("../commands/serve.ts"),
  });
  addExposure(serve.addOption(new Option("--database-url <url>", "PostgreSQL's URL").env("BULLDOG_DATABASE_URL")));
  define(program, "runner", {
    usage: "runner",
    does: "take runs from a team server, in the foreground, with the token in BULLDOG_TOKEN",
    example: "runner --connect https://bulldog.example.com --label gpu --capacity 2",
    from: () => import("../commands/runner.ts"),
  })
    .addOption(new Option("--connect <url>", "the server's URL").env("BULLDOG_URL").makeOptionMandatory())
    .option("--label <label>", "let `--on runner:LABEL` choose this runner (repeatable)", collect)
    .option("--capacity <runs>", "how many runs it takes at once", "4")
    .option("--name <name>", "what `bulldog runners` calls it (default: the host's name)")
    .option("--health-port <number>", "answer /api/health and /api/ready on this port")
    .option("--health-host <address>", "the address for that port", "127.0.0.1");
  define(program, "runners", {
    usage: "runners",
    does: "list the runners, with their labels and load",
    example: "runners",
    from: () => import("../commands/runners.ts"),
  });
}
