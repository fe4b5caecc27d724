import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import picocolors from "picocolors";
import { withoutControls } from "../protocol/text.ts";

export type Colors = ReturnType<typeof picocolors.createColors>;

/** Bold, dim and the visible foreground colours, with their resets. */
const OWN_COLOUR = new RegExp(`(${"\x1b"}\\[(?:[12]|22|3[1-69])m)`);

/** Every command takes `--json`. */
export interface CommonOptions {
  json?: boolean;
}

export function colorsFor(stream: NodeJS.WriteStream): Colors {
  return picocolors.createColors(stream.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== "dumb");
}

export const canAsk = (): boolean => process.stdin.isTTY === true && process.stderr.isTTY === true;

/** Makes anyone's text safe for a terminal: no escape codes, and no control but newline and tab. */
export function inert(text: string): string {
  return withoutControls(stripVTControlCharacters(text));
}

/** JSON leaves C1 and direction controls raw, and a terminal may obey them. */
export function jsonLine(value: unknown): string {
  const escaped = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(value).replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, escaped)}\n`;
}

export function printJson(value: unknown): void {
  process.stdout.write(jsonLine(value));
}

/** Prints data as JSON or as text, whichever was asked for. Of all escape codes, only Bulldog's colours get out. */
export function print({ json }: CommonOptions, data: unknown, text: string): void {
  const parts = colorsFor(process.stdout).isColorSupported ? text.split(OWN_COLOUR) : [text];
  const shown = (): string => parts.map((part, at) => (at % 2 === 0 ? inert(part) : part)).join("");
  process.stdout.write(json ? jsonLine(data) : `${shown()}\n`);
}

export function progress(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

/** Writes, and waits for a slow reader. */
export async function writeTo(stream: NodeJS.WriteStream, data: string | Uint8Array): Promise<void> {
  if (data.length > 0 && !stream.write(data)) await once(stream, "drain");
}

export function indent(text: string, prefix: string): string {
  return text.replace(/^/gm, prefix);
}

/** Pads every column but the last to its widest cell. */
export function table(rows: string[][]): string {
  const width = (cell = ""): number => stripVTControlCharacters(cell).length;
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, width(row[column])), 0),
  );
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - width(cell)))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

/** Prints a list as JSON, or as rows under dim headings, or says `none`. A cell may hold anyone's text. */
export function printTable(
  options: CommonOptions,
  data: unknown,
  headings: string[],
  rows: string[][],
  none = "None.",
): void {
  const header = headings.map(colorsFor(process.stdout).dim);
  print(options, data, rows.length > 0 ? table([header, ...rows.map((row) => row.map(inert))]) : none);
}
