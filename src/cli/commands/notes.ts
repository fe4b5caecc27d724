import { BulldogError } from "../../protocol/errors.ts";
import type { Notes } from "../../protocol/people.ts";
import { count, headline } from "../../protocol/text.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, indent, inert, print, writeTo } from "../output.ts";

function renderNotes({ comments, messages, documents, deliverables }: Notes): string {
  const sections: [string, string[]][] = [
    ["Documents", documents.map(({ key, revision, title }) => `${key} (revision ${revision}): ${headline(title)}`)],
    [
      "Deliverables",
      deliverables.map((file) => `${file.filename} (${count(file.byteSize, "byte")}): ${headline(file.title)}`),
    ],
    ["The agent's comments", comments.map(({ createdAt, body }) => `${createdAt}\n${indent(body, "  ")}`)],
    ["Your input", messages.map(({ delivery, text }) => `${delivery}\n${indent(text, "  ")}`)],
  ];
  const shown = sections.filter(([, lines]) => lines.length > 0);
  return (
    shown.map(([title, lines]) => `${title}\n${indent(inert(lines.join("\n")), "  ")}`).join("\n\n") || "No notes."
  );
}

export async function notes(name: string, item: string | undefined, options: CommonOptions): Promise<void> {
  const client = await connect();
  const all = await client.notes(name);
  if (item === undefined) return print(options, all, renderNotes(all));
  const file = all.deliverables.findLast(({ id, filename }) => id === item || filename === item);
  if (!file || all.documents.some(({ key }) => key === item)) {
    const document = await client.document(name, item);
    return print(options, document, inert(document.body));
  }
  if (options.json) return print(options, file, "");
  if (process.stdout.isTTY)
    throw new BulldogError("bad_usage", "A deliverable is any bytes. Send it to a file with >.");
  for await (const chunk of await client.deliverable(name, file.id)) await writeTo(process.stdout, chunk);
}
