import { type Command, Option } from "commander";
import { define } from "./define.ts";

const race = () => import("../commands/race.ts");
const evals = () => import("../commands/eval.ts");

export function addEvals(program: Command): void {
  define(program, race, "race <issue>", "follow the race that an issue is in, to its winner", "k3x9fq");
  define(
    program,
    evals,
    "eval <suite>",
    "run a suite of tasks × agents × repeats, or resume it, and score the agents",
    "evals/suite.yaml --out report",
  )
    .option("--out <folder>", "where the JSON, JUnit, Markdown and HTML reports go (default: Bulldog's home)")
    .option("--concurrency <n>", "trials at once (default: 4)")
    .option("--fresh", "start again, and leave an unfinished campaign")
    .option("--on <environment>", "where the agents run, as for run")
    .addOption(new Option("--sandbox <mode>", "confine the agents and the checks").choices(["auto", "off"]));
}
