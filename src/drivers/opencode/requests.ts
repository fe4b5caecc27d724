// What OpenCode, or one of its subagents, waits on: permissions and questions.
import * as z from "zod";
import type { OpenSessionInput } from "../../protocol/backend.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { type Action, isAllowed } from "../permissions.ts";
import { askQuestions, labelled } from "../questions.ts";
import type { Api } from "./api.ts";

const permission = z.object({
  id: z.string(),
  permission: z.string(),
  patterns: z.array(z.string()),
  metadata: z.object({ command: z.string().optional() }).catch({}),
});
const questions = z.object({
  id: z.string(),
  questions: z.array(
    z.object({
      question: z.string(),
      header: z.string().optional(),
      options: labelled,
      multiple: z.boolean().optional(),
      custom: z.boolean().default(true),
    }),
  ),
});

const READS = new Set(["read", "glob", "grep", "list", "lsp", "skill", "external_directory"]);

function toAction({ permission: name, patterns, metadata }: z.infer<typeof permission>, server: string): Action {
  const tool = name.startsWith(`${server}_`) ? name.slice(server.length + 1) : undefined;
  const kind = name === "edit" ? "edit" : READS.has(name) ? "read" : "other";
  return { kind, tool, title: tool ?? metadata.command ?? `${name} ${patterns.join(" ")}` };
}

/** Returns what answers a request. One that both the stream and a poll bring is asked once. */
export function requestAnswerer(
  api: Api,
  launch: HarnessLaunch,
  { sink, tools }: OpenSessionInput,
): (request: unknown) => void {
  const seen = new Set<string>();
  const permit = async (request: z.infer<typeof permission>): Promise<unknown> => {
    const reply = (await isAllowed(launch, sink, toAction(request, tools.name))) ? "once" : "reject";
    return api.call(`/permission/${request.id}/reply`, { reply });
  };
  const ask = async (request: z.infer<typeof questions>): Promise<unknown> => {
    const asked = request.questions.map(({ question, custom, ...rest }) => ({
      ...rest,
      prompt: question,
      open: custom,
    }));
    const answers = await askQuestions(sink, asked);
    return api.call(`/question/${request.id}/${answers ? "reply" : "reject"}`, { answers });
  };
  return (given) => {
    const { data: request } = z.union([permission, questions]).safeParse(given);
    if (!request || seen.has(request.id)) return;
    seen.add(request.id);
    // OpenCode drops a request when its turn ends. One that is still open comes again with the next poll.
    ("questions" in request ? ask(request) : permit(request)).catch(() => seen.delete(request.id));
  };
}
