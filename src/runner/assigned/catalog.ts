// What a model is shown of the assigned tools. A catalog that is too large becomes a search tool and a call tool.
import * as z from "zod";
import { describeTool } from "../mcp.ts";
import type { RelayedTool } from "../tool-bridge.ts";

const MAX_TOOLS = 256;
const MAX_BYTES = 768 * 1024;
/** Providers take 64 characters. Harnesses put up to 16 in front, and a number may follow. */
const MAX_STEM = 44;
const PAGE_TOOLS = 20;
const PAGE_BYTES = 32 * 1024;

const searchInput = z.object({
  query: z.string().optional().describe("Words that a tool's name or description must all contain."),
  offset: z.int().min(0).optional().describe("The nextOffset of the page before."),
});
const callInput = z.object({ name: z.string(), arguments: z.looseObject({}).optional() });

/** Functions are left out of JSON, so this is the size of what a model is shown. */
const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

function search(tools: RelayedTool[], { query = "", offset = 0 }: z.infer<typeof searchInput>): string {
  const words = query.toLowerCase().split(/\s+/);
  const found = tools.filter(({ name, description }) => {
    const text = `${name} ${description}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const page = found.slice(offset, offset + PAGE_TOOLS);
  while (page.length > 1 && sizeOf(page) > PAGE_BYTES) page.pop();
  const end = offset + page.length;
  return JSON.stringify({ total: found.length, tools: page, nextOffset: end < found.length ? end : null });
}

/** Names that every provider and harness accepts, and that no other tool has. Grok drops one with `__` in it. */
function rename(tools: RelayedTool[], taken: Set<string>): RelayedTool[] {
  return tools.map((tool) => {
    const stem = tool.name
      .replace(/[\W_]+/g, "_")
      .slice(0, MAX_STEM)
      .replace(/^_|_$/g, "");
    let name = stem;
    for (let count = 2; taken.has(name); count++) name = `${stem}_${count}`;
    taken.add(name);
    return { ...tool, name };
  });
}

export function fitCatalog(listed: RelayedTool[], ownNames: string[] = []): RelayedTool[] {
  const tools = rename(listed, new Set(ownNames));
  if (tools.length <= MAX_TOOLS && sizeOf(tools) <= MAX_BYTES) return tools;
  return [
    {
      ...describeTool({
        name: "search_assigned_tools",
        description: `Find among the ${tools.length} further tools that you were given. Returns their input schemas.`,
        input: searchInput,
      }),
      relay: async (input) => ({ content: [{ type: "text", text: search(tools, searchInput.parse(input)) }] }),
    },
    {
      ...describeTool({
        name: "call_assigned_tool",
        description: "Call a tool that search_assigned_tools found.",
        input: callInput,
      }),
      async relay(input, signal) {
        const call = callInput.parse(input);
        const tool = tools.find(({ name }) => name === call.name);
        if (!tool) throw new Error("There is no such tool. Find its exact name with search_assigned_tools.");
        return tool.relay(call.arguments ?? {}, signal);
      },
    },
  ];
}
