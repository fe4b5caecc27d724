import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { writePrivate } from "../../host/home.ts";
import { type EnvironmentView, newEnvironment, type ProbeRequest, probeRequest } from "../../protocol/environments.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { isLaunched, LOCAL } from "../../protocol/place.ts";
import {
  addEnvironment,
  changeEnvironment,
  type EnvironmentRow,
  listEnvironments,
  removeEnvironment,
} from "../../store/fleet/environments.ts";
import { listRunners } from "../../store/fleet/runners.ts";
import { fromJson } from "../../store/tables.ts";
import { PROBING } from "../fleet/supervisor.ts";
import { admitPlace, defineEnvironment, requireEnvironment } from "../issues/places.ts";
import { type Call, type Route, route } from "./route.ts";

const POLL_MS = 100;

function toView({ id, name, kind, config_json, is_up, facts_json }: EnvironmentRow): EnvironmentView {
  return { id, name, kind, config: JSON.parse(config_json), isUp: is_up === 1, facts: fromJson(facts_json) };
}

/** Whichever replica supervises the environment launches its runner, and records what that says of its host. */
async function probe(call: Call<ProbeRequest>): Promise<EnvironmentView> {
  const { db, home, companyId, input, http } = call;
  const { on, variables, facts } = input;
  await admitPlace(call, companyId, on);
  if (on === LOCAL) await addEnvironment(db, LOCAL, LOCAL, {});
  const { id } = await requireEnvironment(call, on);
  if (!call.isTeam) writePrivate(home.variables(id), JSON.stringify(variables));
  try {
    await changeEnvironment(
      db,
      id,
      isLaunched(on) ? { probe: PROBING } : { facts_json: JSON.stringify(facts ?? null) },
    );
    for (; ; await sleep(POLL_MS)) {
      const row = await requireEnvironment(call, on);
      if (row.probe === null || http.req.raw.signal.aborted) return toView(row);
      if (row.probe !== PROBING) throw new BulldogError("wrong_state", JSON.parse(row.probe));
    }
  } finally {
    rmSync(home.variables(id), { force: true });
  }
}

export const environmentRoutes: Route[] = [
  route({
    method: "get",
    path: "/runners",
    summary: "The runners that hold a lease, with their labels, state and load",
    handle: ({ db, companyId }) => listRunners(db, companyId),
  }),
  route({
    method: "get",
    path: "/environments",
    summary: "The places where this server launches runners, with what was last found there",
    needs: "admin",
    handle: async ({ db }) => (await listEnvironments(db)).map(toView),
  }),
  route({
    method: "post",
    path: "/environments",
    summary: "Save an environment under a name",
    needs: "admin",
    input: newEnvironment,
    async handle(call) {
      const { name, kind, config } = call.input;
      if (await defineEnvironment(call, name, kind, config)) return toView(await requireEnvironment(call, name));
      throw new BulldogError("wrong_state", `${name} exists. Remove it first with \`bulldog env rm ${name}\`.`);
    },
  }),
  route({
    method: "post",
    path: "/environments/remove",
    summary: "Forget an environment that has no open issue, and release its runner",
    needs: "admin",
    input: probeRequest.pick({ on: true }),
    async handle(call) {
      const row = await requireEnvironment(call, call.input.on);
      return removeEnvironment(call.db, row).then(() => toView(row));
    },
  }),
  route({
    method: "post",
    path: "/environments/probe",
    summary: "Start an environment's runner, and record what its host has",
    needs: "admin",
    input: probeRequest,
    handle: probe,
  }),
];
