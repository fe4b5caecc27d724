// Files that people save, as text. A byte-order mark is dropped, and bytes that are not UTF-8 are refused.
import { BulldogError } from "./errors.ts";

const LINE_END = /\r\n?/g;

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function decodeUtf8(bytes: Uint8Array, name: string): string {
  try {
    return utf8.decode(bytes);
  } catch (cause) {
    const message = `${name} is not UTF-8 text. It may be UTF-16 or a Windows code page: save it as UTF-8.`;
    throw new BulldogError("bad_encoding", message, { cause });
  }
}

export function decodeText(bytes: Uint8Array, name: string): string {
  return decodeUtf8(bytes, name).replace(LINE_END, "\n");
}
