// Every reading command and GET route, on a small store and on one with 10,000 issues, a run with 200 MB of output
// and a diff of 5,000 files.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { prepareFlood } from "../flood.mjs";
import { CLI, median, megabytesOf, multiply, timed, withScratch } from "../support.mjs";

const SIZES = {
  small: { issues: 10, outputs: 2, files: 5 },
  large: { issues: 10_000, outputs: 3200, files: 5000 },
};
const FINISH = { finish: "Done." };

async function fill({ json, agent, bulldog, home }, { issues, outputs, files }) {
  const run = async (task, steps, ...flags) => (await json("run", task, ...agent([[...steps, FINISH]]), ...flags)).key;
  await run("Nothing", [], "--trust");
  await bulldog("stop");
  multiply(home, issues);
  const write = `mkdir many; for n in $(seq ${files}); do seq $n $((n + 40)) >many/$n.txt; done`;
  const keys = {};
  const times = {
    "run, much output": await timed(async () => {
      keys.loud = await run("Print", [{ flood: "output", count: outputs }], "--trust");
    }),
    "run, many files": await timed(async () => {
      keys.wide = await run("Write", [{ run: write }], "--check", "test -d many");
    }),
  };
  return { ...keys, times };
}

function commandsFor({ loud, wide }) {
  const general = ["ls", "ls --limit 10000", "status", "usage", "settings", "observed", "runners", "agent ls", "gc"];
  const onIssue = [
    "show",
    "show --markdown",
    "wait",
    "logs",
    "events",
    "diff",
    "notes",
    "activity",
    "requests",
    "contract",
  ];
  return [
    ...general.map((line) => [line, line]),
    ...onIssue.flatMap((line) => [
      [`${line}, much output`, `${line} ${loud}`],
      [`${line}, many files`, `${line} ${wide}`],
    ]),
  ];
}

async function timeCommand({ repo, env }, line) {
  const child = execFile("sh", ["-c", `"$0" "$1" ${line} >/dev/null`, process.execPath, CLI], { cwd: repo, env });
  const ms = await timed(() => once(child, "exit"));
  if (child.exitCode !== 0) throw new Error(`bulldog ${line} exited with ${child.exitCode}.`);
  return ms;
}

/** Each GET route that answers with JSON and needs no more than an issue's or a run's id. */
async function timeRoutes({ json }, keys) {
  const [{ url }, { token }] = [await json("status"), await json("token")];
  const ask = (path) => fetch(`${url}/api${path}`, { headers: { authorization: `Bearer ${token}` } });
  const issues = await Promise.all(keys.map((key) => json("show", key)));
  const times = {};
  for (const [path, { get }] of Object.entries((await (await ask("/openapi.json")).json()).paths)) {
    if (!get?.responses["2XX"].content?.["application/json"]) continue;
    for (const { issueId, runId } of issues) {
      const filled = path.replace("{id}", /runs\/\{id/.test(path) ? runId : issueId);
      if (!(await ask(filled)).ok) continue;
      const ms = await median(3, () => timed(async () => (await ask(filled)).arrayBuffer()));
      times[`GET ${path}`] = Math.max(ms, times[`GET ${path}`] ?? 0);
    }
  }
  return times;
}

const measure = (size) =>
  withScratch(async (scratch) => {
    const { times, ...keys } = await fill(scratch, size);
    for (const [name, line] of commandsFor(keys)) times[name] = await timeCommand(scratch, line);
    Object.assign(times, await timeRoutes(scratch, Object.values(keys)));
    times["merge, many files"] = await timeCommand(scratch, `merge ${keys.wide}`);
    return { times, peak: megabytesOf(await scratch.pids(), "VmHWM") };
  });

/** A second client opens the live stream and never reads from it. */
const besideSlowReader = () =>
  withScratch(async (scratch) => {
    const { issueId, flood } = await prepareFlood(scratch, { flood: "tools", count: 200_000 });
    const [{ url, serverPid }, { token }] = [await scratch.json("status"), await scratch.json("token")];
    const request = get(`${url}/api/issues/${issueId}/stream`, { headers: { authorization: `Bearer ${token}` } });
    const [{ statusCode }] = await once(request, "response");
    if (statusCode !== 200) throw new Error(`The stream answered ${statusCode}.`);
    const { perSecond } = await flood();
    request.destroy();
    return [
      { name: "200,000 events to one client while another reads nothing", value: perSecond, unit: "events/s" },
      { name: "Peak memory of the server meanwhile", value: megabytesOf([serverPid], "VmHWM"), unit: "MB" },
    ];
  });

export default async function () {
  const [small, large] = [await measure(SIZES.small), await measure(SIZES.large)];
  const rows = Object.entries(large.times).map(([name, value]) => ({
    name: `${name} (small: ${Math.round(small.times[name])} ms)`,
    value,
    unit: "ms",
  }));
  return [
    ...rows.sort((a, b) => b.value - a.value),
    { name: `Peak memory of server and runner (small: ${Math.round(small.peak)} MB)`, value: large.peak, unit: "MB" },
    ...(await besideSlowReader()),
  ];
}
