import prettyMs from "pretty-ms";
import type { Receipt } from "../../protocol/proof.ts";
import { OUTCOMES, ROUNDS } from "../../protocol/wording.ts";
import { type Colors, indent, inert } from "../output.ts";

export function outcomeOf({ status }: Pick<Receipt, "status">, colors: Colors): string {
  return (status === "passed" ? colors.green : colors.red)(OUTCOMES[status]);
}

export function describeReceipt(receipt: Receipt, colors: Colors): string {
  const exit = receipt.status === "failed" && receipt.exitCode !== null ? `exit ${receipt.exitCode}, ` : "";
  return `${outcomeOf(receipt, colors)} ${ROUNDS[receipt.round]} ${colors.dim(`(${exit}${prettyMs(receipt.durationMs)})`)}`;
}

/** The last lines of some output, less blank lines and stack frames, set off from Bulldog's own words. */
export function excerpt(output: string, lines: number, colors: Colors): string[] {
  const telling = inert(output)
    .split("\n")
    .filter((line) => line.trim() && !/^\s+at .*[):\d{]$/.test(line));
  return telling.slice(-lines).map((line) => colors.dim(indent(line.slice(0, 200), "    | ")));
}
