import { MAX_PAYLOAD_NESTING, NESTING_MARK } from "../protocol/canonical.ts";

export const MARK = "[redacted]";
/** Shorter values would match ordinary text. */
export const MIN_SECRET_LENGTH = 6;
/** The longest key that is recognised across chunks or a cut. An 8192-bit RSA key has about 6,400 characters. */
export const MAX_KEY_LENGTH = 8192;

/**
 * Keys that are recognisable on their own: how each starts, and what follows. An open-ended repeat would
 * overflow the stack on a huge word.
 */
const KEY_FORMATS: [starts: string[], rest: string][] = [
  [["sk-"], String.raw`(?=[\w-]{0,200}?[A-Za-z0-9]{20})(?=[\w-]{0,200}\d)[\w-]{32,8000}`],
  [["sk-ant-", "sk-proj-"], String.raw`[\w-]{32,8000}`],
  [["sk_live_", "rk_live_"], "[A-Za-z0-9]{24,8000}"],
  [["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "xai-"], "[A-Za-z0-9]{36,8000}"],
  [["github_pat_"], String.raw`\w{60,8000}`],
  [["glpat-", "xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "ya29."], String.raw`(?=[\w-]{0,200}\d)[\w-]{20,8000}`],
  [["AKIA", "ASIA"], String.raw`[A-Z0-9]{16}\b`],
  [["AIza"], String.raw`[\w-]{35}(?![\w+/])`],
  [["eyJ"], String.raw`[\w-]{10,400}\.eyJ[\w-]{10,6000}\.[\w-]{40,8000}`],
  [["bdtool_"], String.raw`[\w-]{43}`],
];

const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const anyOf = (texts: string[]): string => `(?:${texts.map(escapeRegExp).join("|")})`;
const beginningsOf = (text: string): string[] => Array.from(text, (_, at) => text.slice(0, at + 1));

/** A key starts a word, or follows an escaped line break or a colour code. */
const BOUNDARY = String.raw`(?:(?<![A-Za-z0-9])|(?<=\\[nrt]|\[[\d;]{0,20}m))`;
const STARTS = KEY_FORMATS.flatMap(([starts]) => starts);
const ARMOUR = "[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----";
const PEM_BODY = String.raw`(?:[^]{0,${MAX_KEY_LENGTH}}?-----END ${ARMOUR}|[^]{0,200}?[\w+/=]{40,8000}(?:(?:\s|\\[nr]){1,80}[\w+/=]{40,80}){0,200})`;
const KEY = new RegExp(
  [
    `(?=${anyOf(STARTS)})${BOUNDARY}(?:${KEY_FORMATS.map(([starts, rest]) => anyOf(starts) + rest).join("|")})`,
    `-----BEGIN ${ARMOUR}(?=[^]{0,200}?[A-Za-z0-9+/]{40})${PEM_BODY}`,
  ].join("|"),
  "g",
);
const UNFINISHED_KEY = new RegExp(
  [
    String.raw`${BOUNDARY}(?:${anyOf(STARTS)}[\w.-]*|${anyOf([...new Set(STARTS.flatMap(beginningsOf))])})$`,
    `-{1,5}$|${anyOf(beginningsOf("-----BEGIN").slice(5))}$|-----BEGIN [A-Z ]{0,40}-{0,4}$`,
    `-----BEGIN ${ARMOUR}(?![^]*-----END ${ARMOUR})`,
  ].join("|"),
);

/** Fields that Bulldog and PRP give meaning to, and the plain values that they take. */
const STRUCTURAL_FIELD =
  /^(schema|kind|status|round|phase|code|operation|transport|commit)$|(Id|State|Status|Disposition)$/;
const OWN_WORD = /^([a-z_]+|paperclip\.[a-z_.]+\d)$/;
const OWN_ID = /^[0-9a-f]{8}[0-9a-f.-]{28,56}$/;

/** The forms in which programs print a secret: as it is, a line at a time, or encoded for JSON, a URL or a header. */
function formsOf(secret: string): string[] {
  const whole = secret.trim();
  if (whole.length < MIN_SECRET_LENGTH) return [];
  const lines = whole.split(/\s*\n\s*/).filter((line) => line.length >= 8 && !line.startsWith("-----"));
  const bytes = Buffer.from(whole);
  const base64 = bytes.toString("base64").slice(0, Math.floor((bytes.length * 4) / 3));
  return [whole, ...lines, JSON.stringify(whole).slice(1, -1), encodeURIComponent(bytes.toString()), base64];
}

/** Removes granted secrets and recognisable keys from text. */
export class Redactor {
  readonly #secrets = new Set<string>();

  constructor(secrets: readonly string[] = []) {
    this.add(secrets);
  }

  add(secrets: readonly string[]): void {
    for (const form of secrets.flatMap(formsOf)) this.#secrets.add(form);
  }

  /** Where the secrets are, in order. They may overlap. */
  #spans(text: string): [start: number, end: number][] {
    const spans: [number, number][] = [];
    if (text.search(KEY) >= 0)
      for (const { index, 0: key } of text.matchAll(KEY)) spans.push([index, index + key.length]);
    for (const secret of this.#secrets) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1))
        spans.push([at, at + secret.length]);
    }
    return spans.sort(([a], [b]) => a - b);
  }

  finds(text: string): boolean {
    return this.#spans(text).length > 0;
  }

  /** With `from`, returns only the text from there on, and still finds a secret that starts before it. */
  text(text: string, from = 0): string {
    // No secret or key is shorter.
    if (text.length < MIN_SECRET_LENGTH) return text.slice(from);
    let shown = "";
    let at = from;
    for (const [start, end] of this.#spans(text)) {
      if (end <= at) continue;
      if (start >= at || shown === "") shown += text.slice(at, start) + MARK;
      at = end;
    }
    return shown + text.slice(at);
  }

  /** Redacts every key and string in a JSON value, and cuts it where it nests too deep to be stored. */
  value<T>(value: T): T {
    return this.#walk(value, "", 0) as T;
  }

  #walk(value: unknown, field: string, depth: number): unknown {
    if (typeof value === "string") return this.field(field, value);
    if (typeof value !== "object" || value === null) return value;
    if (depth > MAX_PAYLOAD_NESTING) return NESTING_MARK;
    if (Array.isArray(value)) return value.map((item) => this.#walk(item, "", depth + 1));
    const shown: Record<string, unknown> = { ...value };
    for (const key in shown) {
      shown[key] = this.#walk(shown[key], key, depth + 1);
      const name = /^[A-Za-z]{0,30}$/.test(key) ? key : this.text(key);
      if (name === key) continue;
      shown[name] = shown[key];
      delete shown[key];
    }
    return shown;
  }

  /** A password such as `passed` or `123456` must not rewrite a status or a commit, and an id must stay an id. */
  field(field: string, value: string): string {
    const shown = this.text(value);
    if (shown === value || !STRUCTURAL_FIELD.test(field)) return shown;
    const isOwn = OWN_WORD.test(value) ? value.length < 16 || shown !== MARK : OWN_ID.test(value) && shown !== MARK;
    return isOwn ? value : shown.replaceAll(MARK, "redacted");
  }

  /** For streamed text: splits off the end that could be the start of a secret, to be joined to the next chunk. */
  holdBack(text: string): [ready: string, held: string] {
    const recent = Math.max(0, text.length - MAX_KEY_LENGTH);
    const key = text.slice(recent).search(UNFINISHED_KEY);
    let cut = key < 0 ? text.length : recent + key;
    for (const secret of this.#secrets) {
      let at = text.indexOf(secret.charAt(0), text.length - secret.length + 1);
      while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(secret.charAt(0), at + 1);
      if (at >= 0) cut = Math.min(cut, at);
    }
    for (const [start, end] of cut < text.length ? this.#spans(text).reverse() : []) {
      if (start < cut && end > cut) cut = start;
    }
    // Text that keeps looking like the start of a secret must not stall the stream.
    if (text.length - cut > 32 * MAX_KEY_LENGTH) cut = text.length;
    return [text.slice(0, cut), text.slice(cut)];
  }
}
