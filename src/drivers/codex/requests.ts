// Answers what the app-server asks of its client.
import * as z from "zod";
import type { SessionSink } from "../../protocol/backend.ts";
import type { HarnessLaunch } from "../harnesses.ts";
import { type Action, isAllowed } from "../permissions.ts";
import { askForm, askQuestions, labelled } from "../questions.ts";
import type { Item } from "./items.ts";

const approval = z.object({ itemId: z.string(), command: z.string().nullish() });

const toolApproval = z.object({
  serverName: z.string(),
  message: z.string(),
  _meta: z.object({ codex_approval_kind: z.literal("mcp_tool_call") }),
});

const userInput = z.object({
  questions: z.array(
    z.object({
      id: z.string(),
      header: z.string(),
      question: z.string(),
      isOther: z.boolean().optional(),
      options: labelled.nullish(),
    }),
  ),
});

export interface Asker {
  launch: HarnessLaunch;
  sink: SessionSink;
  running: ReadonlyMap<string, Item>;
  /** The name of the MCP server that holds Bulldog's tools. */
  server: string;
}

async function decide({ launch, sink }: Asker, action: Action): Promise<"accept" | "decline"> {
  return (await isAllowed(launch, sink, action)) ? "accept" : "decline";
}

/** Codex's `commandActions` are a guess for display, so no command passes as a read on their word. */
async function approveCommand(asker: Asker, params: unknown): Promise<object> {
  return { decision: await decide(asker, { kind: "other", title: approval.parse(params).command ?? "Run a command" }) };
}

async function approveChange(asker: Asker, params: unknown): Promise<object> {
  const change = asker.running.get(approval.parse(params).itemId);
  const paths = change?.type === "fileChange" ? change.changes.map(({ path }) => path) : ["files"];
  return { decision: await decide(asker, { kind: "edit", title: `Edit ${paths.join(", ")}` }) };
}

async function elicit(asker: Asker, params: unknown): Promise<object> {
  const { data } = toolApproval.safeParse(params);
  if (!data) return askForm(asker.sink, params);
  // The request names the tool only in its message, which Codex writes.
  const [tool] = [...asker.running.values()].flatMap((each) =>
    each.type === "mcpToolCall" && data.message.includes(`"${each.tool}"`) ? each.tool : [],
  );
  const isOwn = data.serverName === asker.server;
  return { action: await decide(asker, { kind: "other", title: data.message, tool: isOwn ? tool : undefined }) };
}

async function askUser({ sink }: Asker, params: unknown): Promise<object> {
  const { questions } = userInput.parse(params);
  const asked = questions.map(({ header, question, isOther, options }) => ({
    header,
    prompt: question,
    open: isOther,
    options: options ?? undefined,
  }));
  const given = await askQuestions(sink, asked);
  return { answers: Object.fromEntries(given?.map((answers, at) => [questions[at]?.id, { answers }]) ?? []) };
}

export const REQUESTS: ReadonlyMap<string, (asker: Asker, params: unknown) => Promise<object>> = new Map([
  ["item/commandExecution/requestApproval", approveCommand],
  ["item/fileChange/requestApproval", approveChange],
  ["mcpServer/elicitation/request", elicit],
  ["item/tool/requestUserInput", askUser],
]);
