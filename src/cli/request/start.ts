// What `run`, a race and a campaign do alike on their way to an issue.

import type { BulldogClient } from "../../client/client.ts";
import { Home } from "../../host/home.ts";
import type { WorkspaceSpec } from "../../protocol/issue.ts";
import { count, nameSome } from "../../protocol/text.ts";
import { captureBase } from "../../workspace/base.ts";
import type { Repository } from "../../workspace/repository.ts";
import { connect } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { sendBase } from "../objects.ts";
import { progress } from "../output.ts";

/** Puts the base where the server can use it. With `unsaved`, the working tree's changes are part of it. */
export async function placeBase(
  repository: Repository,
  workspace: WorkspaceSpec,
  unsaved: boolean,
): Promise<{ client: BulldogClient; workspace: WorkspaceSpec }> {
  const store = new Home().create().store(workspace.storeId);
  const notice = "Copying the repository into Bulldog's store. Later runs copy only what is new.";
  const slow = setTimeout(() => process.stderr.isTTY && progress(notice), 2000);
  const capture = captureBase(store, repository, workspace.base, unsaved).finally(() => clearTimeout(slow));
  const [client, base] = await Promise.all([connect(), capture]);
  const { uncommitted } = base;
  const leftOut = base.leftOut.map(({ path, reason }) => `${path} (${reason})`);
  if (uncommitted.length > 0)
    progress(`The base includes ${count(uncommitted.length, "uncommitted file")}: ${nameSome(uncommitted, 20)}`);
  if (leftOut.length > 0) progress(`Left out of the base: ${nameSome(leftOut, 20)}`);
  const ownId = workspace.storeId === repository.storeId ? undefined : workspace.storeId;
  return { client, workspace: await sendBase(client, workspace, base.commit, ownId) };
}

export function cancelOnInterrupt(cancel: () => Promise<unknown>): void {
  process.once("SIGINT", () => {
    progress("\nCancelling and saving the work. Press Ctrl-C again to stop waiting for that.");
    const asked = cancel().catch((error: Error) => progress(error.message));
    process.once("SIGINT", () => void asked.then(() => process.exit(EXIT.cancelled)));
  });
}
