import { Home } from "../../host/home.ts";
import { count, nameSome } from "../../protocol/text.ts";
import { captureBase } from "../../workspace/base.ts";
import { connect } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { print, progress } from "../output.ts";
import { buildRequest, type RunOptions } from "../request.ts";
import { followToVerdict } from "../watch.ts";

export async function run(task: string | undefined, options: RunOptions): Promise<void> {
  const { spec, variables, repository } = await buildRequest(task, options);
  if (spec.mode !== "standard" && spec.checks.length > 0)
    progress(`No check will run: --mode ${spec.mode} changes no file, and ends on the agent's word.`);
  const store = new Home().create().store(repository.storeId);
  const [client, base] = await Promise.all([
    connect(),
    captureBase(store, repository, spec.workspace.base, !options.from),
  ]);
  if (base.uncommitted.length > 0) {
    progress(
      `The base includes ${count(base.uncommitted.length, "uncommitted file")}: ${nameSome(base.uncommitted, 20)}`,
    );
  }
  if (base.leftOut.length > 0)
    progress(
      `Left out of the base: ${nameSome(
        base.leftOut.map(({ path, reason }) => `${path} (${reason})`),
        20,
      )}`,
    );

  const creating = client.createIssue({
    spec: { ...spec, workspace: { ...spec.workspace, base: base.commit } },
    variables,
  });
  if (!options.detach) {
    process.once("SIGINT", () => {
      progress("\nCancelling and saving the work. Press Ctrl-C again to stop waiting for that.");
      const asked = creating
        .then(({ id }) => client.act(id, "cancel"))
        .catch((error: Error) => progress(error.message));
      process.once("SIGINT", () => void asked.then(() => process.exit(EXIT.cancelled)));
    });
  }
  const { key, title, summary } = await creating;
  progress(`Issue ${key}: ${title}`);
  if (options.detach) print(options, summary, key);
  else await followToVerdict(client, key, options);
}
