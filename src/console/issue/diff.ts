// A patch as a flat list of lines, coloured only as they come into view.

import { common, createLowlight } from "lowlight";
import parseDiff from "parse-diff";
import type { BulldogClient } from "../../client/index.ts";
import { plain } from "../../client/react/index.ts";
import { clip } from "../../protocol/text.ts";

const MAX_PATCH_BYTES = 20 * 1024 * 1024;
const MAX_LINE_CHARACTERS = 5000;
const BLOCK_LINES = 100;
const MAX_COLOURED_CHARACTERS = 20_000;
const MODES: Record<string, string> = { 100755: "executable", 120000: "symbolic link", 160000: "submodule" };

interface Token {
  text: string;
  className?: string;
}

export interface DiffFile {
  path: string;
  note: string;
  additions: number;
  deletions: number;
  /** The index of its heading among the lines. */
  line: number;
}

export type DiffLine =
  | { type: "file"; file: DiffFile }
  | { type: "hunk"; text: string }
  | { type: "add" | "del" | "normal"; before?: number; after?: number; tokens(): Token[] };

export interface Diff {
  files: DiffFile[];
  lines: DiffLine[];
  isCut: boolean;
}

const lowlight = createLowlight(common);

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

function flatten(node: Node, className?: string): Token[] {
  if (node.type === "text") return [{ text: node.value, className }];
  if (node.type !== "element") return [];
  return node.children.flatMap((child) => flatten(child, (node.properties.className as string[])[0]));
}

/** Colours lines together, so that a comment or a string that spans several keeps its colour. */
function colour(language: string, texts: string[]): Token[][] {
  const source = texts.join("\n");
  if (!lowlight.registered(language) || source.length > MAX_COLOURED_CHARACTERS) return texts.map((text) => [{ text }]);
  const lines: Token[][] = [[]];
  for (const { text, className } of lowlight.highlight(language, source).children.flatMap((node) => flatten(node))) {
    for (const [at, part] of text.split("\n").entries()) {
      if (at > 0) lines.push([]);
      lines.at(-1)?.push({ text: part, className });
    }
  }
  return lines;
}

function blockLines(changes: parseDiff.Change[], language: string): DiffLine[] {
  let coloured: Token[][] | undefined;
  // A carriage return inside a line is marked, since a language can read it as the end of a comment.
  const textOf = ({ content }: parseDiff.Change): string =>
    plain(clip(content.slice(1), MAX_LINE_CHARACTERS).replace(/\r$/, "").replaceAll("\r", "␍"));
  return changes.map((change, at) => {
    if (change.content.startsWith("\\")) return { type: "hunk", text: change.content };
    const [before, after] =
      change.type === "normal"
        ? [change.ln1, change.ln2]
        : change.type === "del"
          ? [change.ln]
          : [undefined, change.ln];
    const tokens = (): Token[] => {
      coloured ??= colour(language, changes.map(textOf));
      return coloured[at] ?? [];
    };
    return { type: change.type, before, after, tokens };
  });
}

function noteOf({ from, to, oldMode, newMode, chunks, ...file }: parseDiff.File): string {
  const notes = [
    file.new && "new",
    file.deleted && "deleted",
    !file.new && !file.deleted && from !== to && `renamed from ${from}`,
    oldMode && newMode && oldMode !== newMode && `mode ${oldMode} to ${newMode}`,
    MODES[newMode ?? ""],
    chunks.length === 0 && (file.index ? "binary or empty, not shown" : "same contents"),
  ];
  return plain(notes.filter(Boolean).join(", "));
}

export function parsePatch(patch: string): Omit<Diff, "isCut"> {
  const files: DiffFile[] = [];
  const lines: DiffLine[] = [];
  for (const parsed of parseDiff(patch)) {
    const { additions, deletions, chunks } = parsed;
    const path = plain((parsed.deleted ? parsed.from : parsed.to) ?? "");
    const file = { path, note: noteOf(parsed), additions, deletions, line: lines.length };
    files.push(file);
    lines.push({ type: "file", file });
    for (const { content, changes } of chunks) {
      lines.push({ type: "hunk", text: plain(content) });
      for (let at = 0; at < changes.length; at += BLOCK_LINES)
        lines.push(...blockLines(changes.slice(at, at + BLOCK_LINES), path.split(/[./]/).at(-1) ?? ""));
    }
  }
  return { files, lines };
}

export async function loadDiff(client: BulldogClient, issueId: string): Promise<Diff> {
  const decoder = new TextDecoder();
  let patch = "";
  let bytes = 0;
  for await (const chunk of await client.diff(issueId)) {
    patch += decoder.decode(chunk, { stream: true });
    bytes += chunk.length;
    if (bytes > MAX_PATCH_BYTES) break;
  }
  return { ...parsePatch(patch), isCut: bytes > MAX_PATCH_BYTES };
}
