import { BulldogError } from "./errors.ts";

export const MAX_NESTING = 64;
/** Leaves room for the envelopes that a value travels in. */
export const MAX_PAYLOAD_NESTING = MAX_NESTING - 8;
export const NESTING_MARK = `[cut: nested more than ${MAX_PAYLOAD_NESTING} levels deep]`;

const PLAIN = /^[ !#-[\]-~]*$/;

/** By depth, the keys of the last object there. The events of a burst have the same ones, and need no new sort. */
const shapes: { keys: string[]; labels: [key: string, label: string][] }[] = [];

function sortedLabels(value: object, depth: number): [key: string, label: string][] {
  const [keys, last] = [Object.keys(value), shapes[depth]];
  if (last?.keys.length === keys.length && keys.every((key, at) => key === last.keys[at])) return last.labels;
  shapes[depth] = { keys, labels: [...keys].sort().map((key) => [key, `${JSON.stringify(key)}:`]) };
  return shapes[depth].labels;
}

/** JSON with keys sorted at every depth and absent fields dropped, so equal values give equal bytes. */
export function canonicalJson(value: unknown, depth = 0): string {
  if (typeof value === "string" && value.length < 200 && PLAIN.test(value)) return `"${value}"`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  if (depth > MAX_NESTING) {
    throw new BulldogError("nesting_too_deep", `A value is nested more than ${MAX_NESTING} levels deep.`);
  }
  if (Array.isArray(value)) return `[${value.map((item) => canonicalJson(item, depth + 1)).join(",")}]`;
  let fields = "";
  for (const [key, label] of sortedLabels(value, depth)) {
    const field = (value as Record<string, unknown>)[key];
    if (field !== undefined) fields += `${fields && ","}${label}${canonicalJson(field, depth + 1)}`;
  }
  return `{${fields}}`;
}

function fnv(text: string, seed: number): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 16_777_619);
  return hash ^ (hash >>> 15);
}

/** Equal for equal JSON, in any order of keys. It tells accidents apart, far more cheaply than a `digest`. */
export function fingerprint(value: unknown, seed = 1): number {
  if (typeof value === "string") return fnv(value, seed);
  if (typeof value !== "object" || value === null) return fnv(String(value), ~seed);
  let sum = seed;
  for (const key in value) sum = (sum + fingerprint((value as Record<string, unknown>)[key], fnv(key, seed))) | 0;
  return sum;
}

/** Cuts parsed JSON, in place, where it nests too deep. */
export function cutNesting(value: unknown, depth = 0): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (depth > MAX_PAYLOAD_NESTING) return NESTING_MARK;
  const fields = value as Record<string, unknown>;
  for (const key in fields) if (typeof fields[key] === "object") fields[key] = cutNesting(fields[key], depth + 1);
  return value;
}

export async function sha256(text: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(hash), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function digest(value: unknown): Promise<string> {
  return sha256(canonicalJson(value));
}
