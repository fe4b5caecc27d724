import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../src/host/install.ts";
import { until } from "../support/team.ts";
import { CHECK } from "../support/world.ts";

/** The CLI of a copy of this build that calls itself `version`. */
export function otherRelease(folder, version) {
  const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
  cpSync(join(PACKAGE_ROOT, "dist"), join(folder, "dist"), { recursive: true });
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, version }));
  return join(folder, "dist/cli.cjs");
}

export const probe = (url, name) =>
  fetch(`${url}/api/${name}`).then(
    ({ status }) => status,
    () => 0,
  );

/** Makes an issue through the CLI, and returns ways to look at it. */
export async function submit({ world, client, db }, script, flags = []) {
  const { issueId: id, key } = await world.run(script, [...CHECK, "--detach", ...flags]);
  const view = () => client.getIssue(id);
  const runs = () => db.selectFrom("runs").selectAll().where("issue_id", "=", id).orderBy("number").execute();
  const says = (text) =>
    until(async () => {
      const events = db.selectFrom("run_events").innerJoin("runs", "runs.id", "run_id").select("seq");
      return events.where("issue_id", "=", id).where("event_json", "like", `%"text":"${text}%`).executeTakeFirst();
    });
  const reaches = (status) => until(async () => (await view()).status === status);
  return { id, key, view, says, reaches, runnerIds: async () => (await runs()).map(({ runner_id }) => runner_id) };
}
