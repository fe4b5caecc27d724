import "./no-eval.ts";
import { type DragEvent, type ReactNode, useState } from "react";
import { Problem, plain, useAction } from "../client/react/index.ts";
import type { PrpEvent } from "../protocol/prp/event.ts";
import type { SessionSnapshot } from "../protocol/reducer.ts";
import { replayLines } from "../protocol/replay.ts";
import { decodeText } from "../protocol/text-file.ts";
import { Inspector } from "./inspector.tsx";
import { Empty, Header } from "./ui.tsx";

const MAX_FILE_BYTES = 256 * 1024 * 1024;

interface Replayed {
  id: string;
  events: PrpEvent[];
  snapshot: SessionSnapshot;
}

async function replay(file: File): Promise<Replayed> {
  if (file.size > MAX_FILE_BYTES)
    throw new Error(`${file.name} is over 256 MiB. Use \`bulldog replay\`, which streams.`);
  const events: PrpEvent[] = [];
  const text = decodeText(new Uint8Array(await file.arrayBuffer()), file.name);
  const snapshot = await replayLines([text.split("\n")], (event) => events.push(event));
  return { id: crypto.randomUUID(), events, snapshot };
}

export default function Replay(): ReactNode {
  const [replayed, show] = useState<Replayed>();
  const action = useAction();
  const open = (files: FileList | null): void => {
    const file = files?.[0];
    if (!file) return;
    show(undefined);
    action.run(() => replay(file).then(show));
  };
  const onDrop = (event: DragEvent): void => {
    event.preventDefault();
    open(event.dataTransfer.files);
  };
  return (
    <section className="screen" aria-label="Replay" onDragOver={(event) => event.preventDefault()} onDrop={onDrop}>
      <Header title={replayed ? `Replay: ${plain(replayed.snapshot.fixtureName)}` : "Replay"}>
        <label className="bd-button">
          Choose a file
          <input type="file" className="unseen" value="" onChange={({ target }) => open(target.files)} />
        </label>
      </Header>
      {replayed ? (
        <Inspector key={replayed.id} events={replayed.events} header={replayed.snapshot} />
      ) : (
        <Empty title="Drop a PRP fixture or an event log">
          <p>
            <code>bulldog events RUN --json</code> writes a log. It is replayed in this page, by the reducer that the
            CLI uses, and is sent nowhere.
          </p>
          <Problem error={action.error} />
        </Empty>
      )}
    </section>
  );
}
