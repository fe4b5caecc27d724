// What Bulldog adds to each harness's time to first text. Alone, the harness is started by its driver in a git
// repository and a home that it has used before, with no server, checkout or sandbox. With Bulldog, the time runs from
// the request that makes an issue on a warm server until a client has the text. The two alternate.
import { execFileSync } from "node:child_process";
import { DriverRig, SCRIPTED_MODEL } from "../../dist/testing.js";
import { HARNESS_ENV, listHarnesses } from "../harnesses.mjs";
import { clock, percentile, withScratch } from "../support.mjs";

const PAIRS = 9;
const HELLO = [{ text: "Hello." }];

async function timeAlone(rig) {
  rig.model.script(HELLO);
  rig.events.length = 0;
  const began = clock();
  const session = await rig.open();
  await session.runTurn("Say hello");
  await session.close();
  return Date.parse(rig.events.find(({ eventType }) => eventType === "item.delta").emittedAt) - began;
}

async function untilText(client, id) {
  for await (const { events } of client.follow(id)) {
    if (events?.some(({ eventType }) => eventType === "item.delta")) return clock();
  }
  throw new Error("The harness gave no text.");
}

async function measure(harness, { json, bulldog, client: connect, env, repo }, rig) {
  const { model } = rig;
  const flags = ["--agent", harness, "--model", SCRIPTED_MODEL, "--base-url", model.url, "--check", "true"];
  const { issueId } = await json("run", "Say hello", ...flags);
  const client = await connect();
  const { spec } = await client.getIssue(issueId);
  const [alone, added] = [[], []];
  execFileSync("git", ["clone", "--quiet", repo, rig.cwd], { env });
  await timeAlone(rig);
  while (added.length < PAIRS) {
    alone.push(await timeAlone(rig));
    model.script(HELLO);
    const began = clock();
    const { id } = await client.createIssue({ spec, variables: env });
    const whole = (await untilText(client, id)) - began;
    added.push(whole - alone.at(-1));
    await bulldog("wait", id);
  }
  return [
    { name: `${harness}: its own time to first text`, value: percentile(alone, 0.5), unit: "ms" },
    { name: `${harness}: what Bulldog adds to that`, value: percentile(added, 0.5), unit: "ms" },
  ];
}

export default async function () {
  const rows = [];
  for (const each of listHarnesses()) {
    const target = { ...each, env: { PATH: HARNESS_ENV.PATH }, sandbox: false };
    const onRig = (rig) => withScratch((scratch) => measure(each.harness, scratch, rig), HARNESS_ENV);
    rows.push(...(await DriverRig.run(target, onRig)));
  }
  return rows;
}
