import { Home, readIfPresent } from "../../host/home.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, inert, jsonLine, writeTo } from "../output.ts";

export async function trace(name: string, { json }: CommonOptions): Promise<void> {
  const { id, key, spec } = await (await connect()).getIssue(name);
  if (!spec.trace)
    throw new BulldogError("not_found", `Issue ${key} is not traced. Start one with \`bulldog run --trace\`.`);
  const file = new Home().trace(id);
  // A last line with no end is still being written.
  const lines = [`${file}.1`, file].flatMap((each) => readIfPresent(each)?.split("\n").slice(0, -1) ?? []);
  if (lines.length === 0) {
    const message = `This machine has no trace of ${key}. It is work/${id}/trace.jsonl in its runner's home, from the harness's start until \`bulldog gc\`.`;
    throw new BulldogError("not_found", message);
  }
  for (const line of lines) {
    const entry = JSON.parse(line);
    await writeTo(
      process.stdout,
      json ? jsonLine(entry) : `${inert(`${entry.time} ${entry.way.padEnd(6)}`)} ${jsonLine(entry.frame)}`,
    );
  }
}
