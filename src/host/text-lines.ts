import { decodeUtf8 } from "../protocol/text-file.ts";

/** Yields the whole lines of each chunk together. Node's `readline` also splits at U+2028, which JSON leaves as it is. */
export async function* decodeLines(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<string[]> {
  let rest: Buffer[] = [];
  const linesOf = (parts: Buffer[]): string[] => decodeUtf8(Buffer.concat(parts), name).split("\n");
  for await (const chunk of chunks) {
    const end = chunk.lastIndexOf("\n");
    if (end >= 0) {
      yield linesOf([...rest, chunk.subarray(0, end)]);
      rest = [];
    }
    rest.push(chunk.subarray(end + 1));
  }
  yield linesOf(rest);
}
