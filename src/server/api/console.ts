import { homedir } from "node:os";
import * as z from "zod";
import { pickVariables } from "../../host/variables.ts";
import { type BrowserSession, launchRequest, relaunchRequest, shell } from "../../protocol/console.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { exchangeCode } from "../../store/company/browser-sessions.ts";
import { loadIssueView } from "../../store/issues/views.ts";
import { addMessage, withdrawMessage } from "../../store/people/inbox.ts";
import { findIssue } from "../../store/rows.ts";
import { intervene } from "../decisions/arbitrate.ts";
import { act } from "../people/actions.ts";
import { written } from "../people/input.ts";
import { endSessions, issueCode, shellOf } from "./browser-sessions.ts";
import { type Errand, launch, launchDemo, runCli } from "./errands.ts";
import { bearerOf } from "./guard.ts";
import { type Call, type Route, route } from "./route.ts";

/** An errand runs as the user, with the local operator's token. */
const ERRAND = { method: "post", needs: "admin", localOnly: true } as const;

const runsErrands = ({ isTeam, caller }: Call<unknown>): boolean => !isTeam && caller.isAdmin;

/** The operator's token has no shell of its own, so it gets the server's, which holds no key. */
function errandOf({ home, caller: { session } }: Call<unknown>): Errand {
  const variables = pickVariables(process.env, ["PATH", "HOME", "XDG_CONFIG_HOME"]);
  return { home, shell: (session && shellOf(home, session.id)) ?? { cwd: homedir(), harnesses: [], variables } };
}

export const consoleRoutes: Route[] = [
  route({
    method: "post",
    path: "/browser-codes",
    summary: "Make a one-time code that lets a browser do what the caller's token may",
    needs: "viewer",
    input: shell,
    async handle(call) {
      if (call.caller.session) throw new BulldogError("forbidden", "A browser cannot extend its own session.");
      return { code: await issueCode(call, call.caller.tokenId, runsErrands(call) ? call.input : undefined) };
    },
  }),
  route({
    method: "post",
    path: "/browser-tokens",
    summary: "Exchange a one-time code, sent as the bearer, for a token that expires",
    needs: "viewer",
    async handle({ db, http }) {
      const exchanged = await exchangeCode(db, bearerOf(http));
      if (exchanged) return exchanged;
      throw new BulldogError("unauthorized", "The code is used or has expired. Run `bulldog open` again.");
    },
  }),
  route({
    method: "get",
    path: "/browser-session",
    summary: "Who the caller is, when its token expires, and the folder and harnesses of the shell that made it",
    handle(call): BrowserSession {
      const { name = null, scope, session } = call.caller;
      const errands = runsErrands(call);
      const { cwd, harnesses } = errands ? errandOf(call).shell : { cwd: "", harnesses: [] };
      return { name, scope, errands, cwd, harnesses, expiresAt: session?.expires_at ?? null };
    },
  }),
  route({
    method: "post",
    path: "/browser-session/end",
    summary: "Revoke the caller's browser token",
    needs: "viewer",
    handle: (call) => endSessions(call, call.caller.session?.id).then(() => ({})),
  }),
  route({
    ...ERRAND,
    path: "/launches",
    summary: "Make an issue as `bulldog run` does, or a chat if no repository is given",
    input: launchRequest,
    handle: (call) => launch(errandOf(call), call.input),
  }),
  route({
    ...ERRAND,
    path: "/launches/demo",
    summary: "Start the demo",
    handle: (call) => launchDemo(errandOf(call)),
  }),
  route({
    ...ERRAND,
    method: "get",
    path: "/scenarios",
    summary: "The shipped scenarios",
    handle: async (call) => (await runCli(errandOf(call), ["demo", "--list"]))[0],
  }),
  route({
    ...ERRAND,
    path: "/scenarios",
    summary: "Play a scenario on a scratch server, and return its outcome and events",
    input: z.strictObject({ name: z.string().regex(/^(?!all$)[a-z-]{1,40}$/) }),
    handle: async (call) => (await runCli(errandOf(call), ["demo", "--events", `--scenario=${call.input.name}`]))[0],
  }),
  route({
    method: "post",
    path: "/issues/:id/relaunch",
    summary: "Start an issue again as `bulldog retry` does, with fresh values from the browser's shell if it has one",
    input: relaunchRequest,
    async handle(call) {
      const { db, companyId, caller } = call;
      const text = call.input.message;
      const issue = await findIssue(db, companyId, call.id);
      // The message waits in the inbox, from which the next run reads it and the thread shows it.
      const message =
        text &&
        (await intervene(call, issue.id, (held) => addMessage(held.db, held.issue, written(text, caller.name))));
      const retrying = runsErrands(call)
        ? runCli(errandOf(call), ["retry", "--detach", issue.id])
        : act(call, companyId, issue.id, "retry", { by: caller.name });
      await retrying.catch(async (error) => {
        if (message) await withdrawMessage(db, message.id);
        throw error;
      });
      return loadIssueView(db, companyId, issue.id);
    },
  }),
  route({
    ...ERRAND,
    path: "/issues/:id/merge",
    summary: "Merge an issue's work into the user's working tree, as `bulldog merge` does",
    input: z.strictObject({ force: z.boolean().optional() }),
    async handle(call) {
      const { id } = await findIssue(call.db, call.companyId, call.id);
      const [outcome] = await runCli(errandOf(call), ["merge", id, ...(call.input.force ? ["--force"] : [])]);
      return outcome;
    },
  }),
];
