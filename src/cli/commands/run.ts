import { print, progress } from "../output.ts";
import { buildRequest, type RunOptions } from "../request/request.ts";
import { cancelOnInterrupt, placeBase } from "../request/start.ts";
import { followToVerdict } from "../watch.ts";

export async function run(task: string | undefined, options: RunOptions): Promise<void> {
  if (options.race) return (await import("./race.ts")).startRace(task, options.race, options);
  const { spec, variables, repository } = await buildRequest(task, options);
  if (spec.mode !== "standard" && spec.checks.length > 0)
    progress(`No check will run: --mode ${spec.mode} changes no file, and ends on the agent's word.`);
  if (spec.agent.hosted)
    progress("This agent works in its provider's workspace. It gets none of your files, and no check will run.");
  const { client, workspace } = await placeBase(repository, spec.workspace, !options.from);
  const creating = client.createIssue({
    spec: { ...spec, workspace },
    variables,
    idempotencyKey: options.idempotencyKey ?? crypto.randomUUID(),
  });
  if (!options.detach) cancelOnInterrupt(() => creating.then(({ id }) => client.act(id, "cancel")));
  const { key, title, summary } = await creating;
  progress(`Issue ${key}: ${title}`);
  if (options.detach) print(options, summary, key);
  else await followToVerdict(client, key, options);
}
