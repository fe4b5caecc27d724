// The catalog's tools, as a harness sees them. Each call goes to the server, which alone decides.
import { constants } from "node:fs";
import { open, realpath } from "node:fs/promises";
import { basename, resolve } from "node:path";
import type { Redactor } from "../host/redact.ts";
import { isInside } from "../host/sandbox.ts";
import { MAX_DELIVERABLE_BYTES, TOOLS, type ToolCall, type ToolName, type ToolResult } from "../protocol/tools.ts";
import type { Tool } from "./tool-bridge.ts";

/** The agent's checkout, and the folder in it from which relative paths start. */
export interface Folders {
  root: string;
  cwd: string;
}

/** The runner can read more than the agent can, so the file is judged by where it turns out to be once open. */
async function readOwnFile({ root, cwd }: Folders, path: string): Promise<Buffer> {
  const missing = new Error(`${path} is not a file in your checkout.`);
  const [inside, real] = await Promise.all([realpath(root), realpath(resolve(cwd, path)).catch(() => "")]);
  if (!isInside(real, inside)) throw missing;
  const file = await open(real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    const opened = await realpath(process.platform === "linux" ? `/proc/self/fd/${file.fd}` : real);
    const stats = await file.stat();
    if (opened !== real || !stats.isFile()) throw missing;
    if (stats.size > MAX_DELIVERABLE_BYTES) throw new Error("A deliverable may have 10 MiB at most.");
    return await file.readFile();
  } finally {
    await file.close();
  }
}

export interface ToolLine {
  names: readonly ToolName[];
  redactor: Redactor;
  folders: Folders | undefined;
  send(call: ToolCall): Promise<ToolResult>;
}

export function serverTools({ names, redactor, folders, send }: ToolLine): Tool[] {
  const attach = async (path: string): Promise<ToolCall["file"]> => {
    if (!folders) throw new Error("This run has no checkout.");
    const content = await readOwnFile(folders, path);
    if (redactor.finds(content.toString())) throw new Error(`${path} holds a secret. Take it out first.`);
    return { name: redactor.text(basename(path)), base64: content.toString("base64") };
  };
  return names.map((name) => ({
    name,
    ...TOOLS[name],
    async call(given) {
      const input = TOOLS[name].input.parse(given);
      const file = "contentRef" in input ? await attach(input.contentRef) : undefined;
      const { text, isError } = await send({ callId: crypto.randomUUID(), name, input: redactor.value(input), file });
      if (isError) throw new Error(text);
      return text;
    },
  }));
}
