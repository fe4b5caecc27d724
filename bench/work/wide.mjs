// Every command and route, on a small store and on one with 10,000 issues, a run with 200 MB of output, a diff of
// 5,000 files and an issue with 500 notes. It fails if one is neither timed nor excused with a reason.
import { once } from "node:events";
import { get } from "node:http";
import { prepareFlood } from "../flood.mjs";
import { megabytesOf, withScratch } from "../support.mjs";
import { listCommands, localCommands, UNTIMED_COMMANDS } from "../wide/commands.mjs";
import { listRoutes, localRoutes, routeTimer } from "../wide/routes.mjs";
import { compare } from "../wide/sheet.mjs";
import { commandTimer, onBothStores } from "../wide/store.mjs";
import { teamServer } from "../wide/team.mjs";

/** These remove what the others read, or end the processes. */
async function closing({ sheet, ...store }, route) {
  const command = commandTimer(store, sheet);
  await command("gc");
  await route("POST /gc");
  await command("gc, of all events", "--older-than", "0");
  sheet.pids = [];
  for (const name of ["POST /runner/revoke", "POST /drain"]) await route(name);
  await store.bulldog("stop");
  await store.json("status");
  await command("stop");
}

async function everything(store, peaks) {
  const { json, sheet } = store;
  const route = routeTimer({ ...(await json("status")), ...(await json("token")) }, sheet);
  const all = [...(await listCommands(store)), ...(await listRoutes(route))];
  await localCommands(store);
  await localRoutes(store, route);
  peaks.push(megabytesOf(await store.pids(), "VmHWM"));
  await teamServer(store);
  await closing(store, route);
  sheet.requireAll(all, UNTIMED_COMMANDS);
}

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
  const peaks = [];
  const sheets = await onBothStores((store) => everything(store, peaks));
  return [
    ...compare(...sheets),
    { name: `Peak memory of server and runner (small: ${Math.round(peaks[0])} MB)`, value: peaks[1], unit: "MB" },
    ...(await besideSlowReader()),
  ];
}
