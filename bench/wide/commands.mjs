// Every command that works with a local server.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { commandTimer, FINISH } from "./store.mjs";

const AWS = "It needs an AWS account, and waits for CloudFormation";
export const UNTIMED_COMMANDS = {
  "agentcore provision": AWS,
  "agentcore probe": AWS,
  "agentcore destroy": AWS,
  setup: "Its time is npm's, downloading a harness",
};

export const TERMS = { incompleteCriteriaPolicy: "require_review" };
export const QUESTION = {
  tool: "request_human_input",
  input: { interactionKind: "confirmation", title: "Go on?", prompt: "Shall I go on?" },
};

/** The leaves of the CLI's own tree, as its completion gives them. */
export async function listCommands({ bulldog }, path = []) {
  const { stdout } = await bulldog(...path, "--help");
  if (!stdout.split("\n")[0].includes("[command]")) return [path.join(" ")];
  const names = (await bulldog("__complete", "--", ...path, "")).stdout.match(/^\S+/gm);
  const leaves = [];
  for (const name of names.filter((each) => each !== "help"))
    leaves.push(await listCommands({ bulldog }, [...path, name]));
  return leaves.flat();
}

export async function readingCommands({ issues }, command) {
  for (const name of ["ls", "status", "settings", "observed", "runners", "agent ls", "env ls"]) await command(name);
  for (const name of ["webhook ls", "webhook deliveries", "token list", "company list"]) await command(name);
  await command("ls, 10,000", "--limit", "10000");
  await command("usage", "--days", "30");
  for (const [kind, { key }] of Object.entries(issues)) {
    for (const name of ["show", "wait", "logs", "events"]) await command(`${name}, ${kind}`, key);
  }
  const [wide, noted] = [issues["many files"].key, issues["many notes"].key];
  for (const flag of ["--markdown", "--history"]) await command(`show, ${flag}`, wide, flag);
  await command("diff", wide);
  for (const name of ["notes", "activity", "requests", "contract"]) await command(name, noted);
  await command("notes, a document", noted, "plan");
}

async function issueCommands({ root, json, agent, issues }, command) {
  const run = async (turns, ...flags) => (await json("run", "Task", ...agent(turns), ...flags)).key;
  const contract = join(root, "contract.json");
  writeFileSync(contract, JSON.stringify(TERMS));
  const reviewed = await run([[FINISH], [FINISH]], "--review");
  await command("reject", reviewed, "Once more");
  await command("contract, revised", reviewed, contract);
  await command("reassess", reviewed);
  await command("approve", reviewed);
  await command("answer", await run([[QUESTION], [FINISH]], "--trust"), "yes");
  const waits = [{ waitFor: "go" }];
  const live = await run([waits, waits], "--trust", "--detach");
  await command("say", live, "Go on");
  await command("interrupt", live, "Stop that");
  await command("cancel", live);
  await command("move", live, "backlog");
  await command("retry, many files", issues["many files"].key, "--detach");
  await json("wait", issues["many files"].key);
  await command("merge", issues["many files"].key, "--force");
}

async function keepingCommands({ agent, receiver }, command) {
  await command("agent add", "night", ...agent([[FINISH]]));
  await command("agent set", "night", "--concurrency", "2");
  for (const verb of ["pause", "resume", "rm"]) await command(`agent ${verb}`, "night");
  await command("settings, set", "set", "concurrency", "4");
  await command("env add", "box", "ssh://box.invalid");
  await command("env rm", "box");
  await command("env probe", "local");
  await command("company create", "acme");
  for (const verb of ["create", "revoke"]) await command(`token ${verb}`, "dashboard");
  const { id } = await command("webhook add", receiver, "--json");
  for (const verb of ["test", "retry", "rm"]) await command(`webhook ${verb}`, id);
  for (const name of ["token", "doctor", "demo"]) await command(name);
  await command("open", "--print");
  await command("completion", "bash");
  await command("__complete", "show", "");
}

async function contestCommands({ root, json, agent, size }, command) {
  const fix = [[{ write: { fixed: "" } }, FINISH]];
  for (const name of ["one", "two"]) await json("agent", "add", name, ...agent(fix));
  await command("run, a race", "Fix", "--race=one", "--race=two", "--check", "test -f fixed");
  await command("race", (await json("ls"))[0].key);
  const task = { name: "fix", task: "Fix", files: { "a.txt": "" }, checks: "test -f fixed" };
  const suite = { repeats: size.trials, agents: ["one"], tasks: [task] };
  writeFileSync(join(root, "scripts/suite.json"), JSON.stringify(suite));
  await command("eval", join(root, "scripts/suite.json"));
}

async function logCommands({ root, agent, issues, size }, command) {
  const log = join(root, "events.jsonl");
  renameSync(await command("events, as JSON", "--json", issues["much output"].key), log);
  await command("replay", log);
  const script = [[{ flood: "output", count: Math.ceil(size.outputs / 10) }, FINISH]];
  const { key } = await command("run, traced", "Trace", ...agent(script), "--trust", "--trace", "--json");
  await command("trace", key);
}

export async function localCommands(store) {
  const command = commandTimer(store, store.sheet);
  for (const part of [readingCommands, logCommands, keepingCommands, contestCommands, issueCommands])
    await part(store, command);
}
