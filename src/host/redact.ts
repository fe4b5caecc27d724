const MARK = "[redacted]";
/** Shorter values would match ordinary text. */
const MIN_SECRET_LENGTH = 6;

/** Key formats that are recognisable on their own. */
const KEY_FORMATS = [
  String.raw`\bsk-(?:ant-|proj-)?(?=[\w-]{0,200}\d)(?=[\w-]{0,200}[A-Z])[\w-]{32,}`,
  String.raw`\bgh[pousr]_[A-Za-z0-9]{36,}`,
  String.raw`\bgithub_pat_\w{60,}`,
  String.raw`\bglpat-[\w-]{20,}`,
  String.raw`\bnpm_[A-Za-z0-9]{36}\b`,
  String.raw`\bxox[abprs]-[A-Za-z0-9-]{20,}`,
  String.raw`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`,
  String.raw`\bAIza[\w-]{35}`,
  String.raw`-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[A-Za-z0-9+/=\s\\]{40,}`,
];
const KEY_PREFIXES = ["sk-", "gh", "github_pat_", "glpat-", "npm_", "xox", "AKIA", "ASIA", "AIza"];
const LAST_WORD = /(?<![\w-])[\w-]{1,400}$/;

const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Removes granted secrets and recognisable keys from text. */
export class Redactor {
  readonly #secrets: string[];
  readonly #pattern: RegExp;

  constructor(secrets: readonly string[] = []) {
    this.#secrets = secrets.filter((secret) => secret.length >= MIN_SECRET_LENGTH).sort((a, b) => b.length - a.length);
    this.#pattern = new RegExp([...this.#secrets.map(escapeRegExp), ...KEY_FORMATS].join("|"), "g");
  }

  finds(text: string): boolean {
    return text.search(this.#pattern) >= 0;
  }

  text(text: string): string {
    return text.replace(this.#pattern, MARK);
  }

  /** Redacts every string in a JSON value. */
  value<T>(value: T): T {
    if (typeof value === "string") return this.text(value) as T;
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.value(item)) as T;
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, this.value(field)])) as T;
  }

  /** For streamed text: splits off the end that could be the start of a secret, to be joined to the next chunk. */
  holdBack(text: string): [ready: string, held: string] {
    let cut = text.length;
    const word = LAST_WORD.exec(text.slice(-401))?.[0] ?? "";
    if (KEY_PREFIXES.some((prefix) => word.startsWith(prefix) || prefix.startsWith(word))) cut -= word.length;
    for (const secret of this.#secrets) {
      let at = text.indexOf(secret.charAt(0), text.length - secret.length);
      while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(secret.charAt(0), at + 1);
      if (at >= 0) cut = Math.min(cut, at);
    }
    for (const match of cut < text.length ? text.matchAll(this.#pattern) : []) {
      if (match.index < cut && match.index + match[0].length > cut) cut = match.index;
    }
    return [text.slice(0, cut), text.slice(cut)];
  }
}
