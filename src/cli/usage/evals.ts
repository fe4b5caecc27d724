import { type Command, Option } from "commander";
import { define } from "./define.ts";

export function addEvals(program: Command): void {
  define(program, "race", {
    usage: "race <issue>",
    does: "follow the race that an issue is in, to its winner",
    example: "race k3x9fq",
    from: () => import("../commands/race.ts"),
  });
  define(program, "evaluate", {
    usage: "eval <suite>",
    does: "run a suite of tasks × agents × repeats, or resume it, and score the agents",
    example: "eval evals/suite.yaml --out report",
    from: () => import("../commands/eval.ts"),
  })
    .option("--out <folder>", "where the JSON, JUnit, Markdown and HTML reports go (default: Bulldog's home)")
    .option("--concurrency <n>", "trials at once (default: 4)")
    .option("--fresh", "start again, and leave an unfinished campaign")
    .option("--on <environment>", "where the agents run, as for run")
    .addOption(new Option("--sandbox <mode>", "confine the agents and the checks").choices(["auto", "off"]));
}
