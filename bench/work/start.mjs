// From starting the CLI to the first instruction of the harness, which here only prints the time.
import { execFileSync } from "node:child_process";
import { CLI, clock, median, timed, withScratch } from "../support.mjs";

async function timeToLaunch({ json, client }) {
  const began = clock();
  const { issueId } = await json(
    "run",
    "Start",
    "--agent",
    "acp",
    "--command",
    "sh -c 'date +%s%3N; exec cat >/dev/null'",
    "--check",
    "true",
    "--detach",
  );
  for await (const update of (await client()).follow(issueId)) {
    const printed = update.events?.find(({ eventType }) => eventType === "harness.diagnostic");
    if (!printed) continue;
    await json("cancel", issueId);
    return Number(printed.payload.message) - began;
  }
}

/** The two alternate, so that a change in the machine's load falls on both. */
function timesBareNode(command, { env }) {
  const timeOf = (...args) => timed(() => execFileSync(process.execPath, args, { env }));
  return median(15, async () => (await timeOf(CLI, command)) / (await timeOf("-e", "0")));
}

export default async function () {
  const cold = await median(5, () => withScratch(timeToLaunch));
  return withScratch(async (scratch) => {
    await timeToLaunch(scratch);
    const warm = await median(5, () => timeToLaunch(scratch));
    return [
      { id: "boot", name: "bulldog run to the harness's launch, cold", value: cold, unit: "ms" },
      { name: "bulldog run to the harness's launch, warm", value: warm, unit: "ms" },
      { name: "bulldog --help", value: await timesBareNode("--help", scratch), unit: "× node -e 0" },
      { name: "bulldog ls", value: await timesBareNode("ls", scratch), unit: "× node -e 0" },
    ];
  });
}
