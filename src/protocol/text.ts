/** Keeps the start of a text within `max` characters, and marks a cut with the original length. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  const mark = `… [cut from ${text.length} characters]`;
  // Half of a surrogate pair is not Unicode, and strict JSON readers refuse it.
  return text.slice(0, Math.max(0, max - mark.length)).replace(/[\ud800-\udbff]$/, "") + mark;
}

/** The first line of a text, shortened to fit a title or a table cell. */
export function headline(text: string, max = 72): string {
  const line = Array.from((text.trim().split(/\r?\n/, 1)[0] ?? "").slice(0, 2 * max + 2));
  return line.length > max ? `${line.slice(0, max - 1).join("")}…` : line.join("");
}

/** Leaves no control character but newline and tab, and none that reorders text. */
export function withoutControls(text: string): string {
  return text.replace(/\r\n?/g, "\n").replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

export function count(n: number, noun: string): string {
  return `${n.toLocaleString("en-US")} ${noun}${n === 1 ? "" : "s"}`;
}

/** Names the first few of a list and counts the rest. */
export function nameSome(names: readonly string[], max = 8): string {
  const rest = names.length - max;
  return names.slice(0, max).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** The flag for a setting: `maxTokens` gives `--max-tokens`. */
export const flagFor = (name: string): string => `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
