// The commands that only look.
import { text } from "node:stream/consumers";
import type { BulldogError } from "../../protocol/errors.ts";
import type { StoredEvent } from "../../protocol/prp/event.ts";
import { cursorAfter } from "../../protocol/views.ts";
import { connect } from "../connect.ts";
import { type CommonOptions, colorsFor, inert, jsonLine, print, printJson, writeTo } from "../output.ts";
import { isRemote } from "../remote.ts";
import { Transcript } from "../render/transcript.ts";
import { conclude, printVerdict, watch } from "../watch.ts";

const jsonLines = (events: StoredEvent[]): string => events.map(jsonLine).join("");

export async function show(
  name: string,
  options: CommonOptions & { history?: boolean; markdown?: boolean },
): Promise<void> {
  if (options.history) return (await import("./authority.ts")).history(name, options);
  const issue = await (await connect()).getIssue(name);
  if (!options.markdown) return printVerdict(issue, options);
  const markdown = (await import("../render/markdown.ts")).renderMarkdown(issue);
  print(options, { ...issue.summary, markdown }, markdown);
}

export async function wait(name: string, options: CommonOptions): Promise<void> {
  const client = await connect();
  const issue = await watch(client, name, { after: cursorAfter(await client.getIssue(name)) });
  await conclude(client, issue, options);
}

export async function logs(
  name: string,
  { json, follow, after }: CommonOptions & { follow?: boolean; after?: string },
): Promise<void> {
  const transcript = new Transcript(colorsFor(process.stdout));
  const onEvents = (events: StoredEvent[]): Promise<void> =>
    writeTo(process.stdout, json ? jsonLines(events) : transcript.render(events));
  const client = await connect();
  // A stream tries again for ever, so a wrong address must show first.
  if (isRemote()) await client.status();
  await watch(client, name, { after, onEvents, until: follow ? undefined : () => true });
  await writeTo(process.stdout, transcript.endLine());
}

export async function events(name: string, { json }: CommonOptions): Promise<void> {
  const client = await connect();
  const runId = await client.getIssue(name).then(
    ({ summary }) => summary.runId,
    (error: BulldogError) => (error.code === "not_found" ? name : Promise.reject(error)),
  );
  const plain = ({ seq, emittedAt, eventType, itemId = "" }: StoredEvent): string =>
    `${inert(`${seq}\t${emittedAt}\t${eventType}\t${itemId}`).trimEnd()}\n`;
  if (runId)
    for await (const page of client.runEvents(runId))
      await writeTo(process.stdout, json ? jsonLines(page) : page.map(plain).join(""));
}

export async function diff(name: string, { json }: CommonOptions): Promise<void> {
  const patch = await (await connect()).diff(name);
  if (json) return printJson({ patch: await text(patch) });
  // Piped, it is a patch and must keep every byte. On a terminal it is the agent's text.
  if (!process.stdout.isTTY) for await (const chunk of patch) await writeTo(process.stdout, chunk);
  else {
    const { green, red, bold } = colorsFor(process.stdout);
    const paint = (line: string): string =>
      (/^(diff|\+\+\+|---) /.test(line) ? bold : line.startsWith("+") ? green : red)(line);
    await writeTo(process.stdout, inert(await text(patch)).replace(/^(diff |[+-]).*/gm, paint));
  }
}
