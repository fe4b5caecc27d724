// The parts that a local server and a team server's replica have in common.
import type { RequestListener, Server } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { VERSION } from "../host/install.ts";
import type { ServerStatus } from "../protocol/views.ts";
import { ensureDefaultCompany } from "../store/company/companies.ts";
import { countWork } from "../store/runs/runs.ts";
import { createApp } from "./api/app.ts";
import type { Context } from "./context.ts";
import { watchRunners } from "./fleet/lost-runners.ts";
import { RunnerHub } from "./fleet/runner-hub.ts";
import { superviseEnvironments } from "./fleet/supervisor.ts";
import { collectHourly } from "./gc.ts";
import { type Fleet, Scheduler } from "./scheduler.ts";
import { observe } from "./telemetry/observe.ts";

interface Plan extends Pick<Fleet, "local"> {
  localToken?: string;
  publicUrl?: string;
  http: Server;
  /** Makes `http` listen and answer with `api`, and resolves with its URL. */
  listen(api: RequestListener): Promise<string>;
}

interface Assembly {
  url: string;
  hub: RunnerHub;
  scheduler: Scheduler;
  flushTelemetry(): Promise<unknown>;
  releaseEnvironments(): Promise<unknown>;
}

/** Moves no work on until it listens. */
export async function assemble(context: Context, plan: Plan): Promise<Assembly> {
  const { local, localToken, publicUrl, http } = plan;
  const hub = new RunnerHub(context, local?.tickets);
  const status = async (companyId: string): Promise<ServerStatus> => ({
    ...{ url, version: VERSION, serverPid: process.pid, runnerPid: local?.environment.runnerPid ?? null },
    ...(await countWork(context.db, companyId)),
  });
  const companyId = await ensureDefaultCompany(context.db);
  const app = createApp({ ...context, companyId, publicUrl, status, runner: hub }, localToken);
  hub.serve(http);
  const url = await plan.listen(getRequestListener(app.fetch));
  const flushTelemetry = observe(context);
  const scheduler = new Scheduler(context, { hub, local });
  void watchRunners(context, hub);
  const releaseEnvironments = superviseEnvironments(context, hub, companyId);
  void collectHourly(context);
  return { url, hub, scheduler, flushTelemetry, releaseEnvironments };
}
