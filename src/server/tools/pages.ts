import { BulldogError } from "../../protocol/errors.ts";

const WHOLE_BYTES = 1024 * 1024;
/** Leaves room for the line that heads a page. */
const PAGE_BYTES = WHOLE_BYTES - 1024;

/** A result of up to 1 MiB whole, or one page of a longer one. The pages, less their first lines, join to all of it. */
export function pageOf(resultId: string, text: string, page: number): string {
  if (page === 1 && Buffer.byteLength(text) <= WHOLE_BYTES) return text;
  const [encoder, room] = [new TextEncoder(), new Uint8Array(PAGE_BYTES)];
  const pages: string[] = [];
  for (let rest = text; rest !== ""; ) {
    const { read } = encoder.encodeInto(rest, room);
    pages.push(rest.slice(0, read));
    rest = rest.slice(read);
  }
  if (page > pages.length) throw new BulldogError("bad_request", `The last page is ${pages.length}.`);
  const next = JSON.stringify({ operationResultId: resultId, page: page + 1 });
  const more = page < pages.length ? ` For the next, call inspect_operation_result with ${next}` : "";
  return `Page ${page} of ${pages.length}.${more}\n${pages[page - 1]}`;
}
