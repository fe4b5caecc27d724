import { createReadStream } from "node:fs";
import { BulldogError } from "../../protocol/errors.ts";
import { MAX_TASK_CHARACTERS } from "../../protocol/issue.ts";
import { decodeText } from "../../protocol/text-file.ts";

const taskTooLarge = (): BulldogError =>
  new BulldogError(
    "too_large",
    `A task may have ${MAX_TASK_CHARACTERS} characters at most. Put the rest in a file in the repository.`,
  );

/** Stops reading once the file cannot fit, as it may be huge or endless. */
async function readTaskFile(name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of name === "-" ? process.stdin : createReadStream(name)) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > 4 * MAX_TASK_CHARACTERS) break;
    }
  } catch (cause) {
    throw new BulldogError("bad_usage", `--task-file could not be read: ${(cause as Error).message}`, { cause });
  }
  if (bytes > 4 * MAX_TASK_CHARACTERS) throw taskTooLarge();
  return Buffer.concat(chunks);
}

export async function readTask(given: string | undefined, file: string | undefined): Promise<string> {
  if (given !== undefined && file !== undefined)
    throw new BulldogError("bad_usage", "Give the task as an argument or with --task-file, not both.");
  const task = (file === undefined ? (given ?? "") : decodeText(await readTaskFile(file), file)).trim();
  if (task === "")
    throw new BulldogError("empty_task", 'The task is empty. Say what to do: bulldog run "Fix the failing test".');
  if (task.length > MAX_TASK_CHARACTERS) throw taskTooLarge();
  return task;
}
