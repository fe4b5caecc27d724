import { gcRequest } from "../../protocol/upkeep.ts";
import { collect } from "../gc.ts";
import { type Route, route } from "./route.ts";

export const upkeepRoutes: Route[] = [
  route({
    method: "post",
    path: "/gc",
    summary: "Remove the checkouts of ended issues, and events that are past their retention",
    input: gcRequest,
    handle: (call) => collect(call, call.companyId, call.input),
  }),
  route({
    method: "post",
    path: "/drain",
    localOnly: true,
    summary: "Start no more runs, and stop the server once those under way have ended",
    needs: "admin",
    handle(call) {
      call.runner.drain();
      return call.status(call.companyId);
    },
  }),
  route({
    method: "post",
    path: "/runner/revoke",
    localOnly: true,
    summary: "Revoke the runner's lease. It suspends its runs and exits, and a new runner takes them up",
    needs: "admin",
    handle: (call) => call.runner.revoke().then(() => call.status(call.companyId)),
  }),
];
