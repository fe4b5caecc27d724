import { type ReactNode, useState } from "react";
import { Markdown, Problem, plain, useAction, useQuery } from "../../client/react/index.ts";
import type { DeliverableView, Notes as NotesView, RevisionView } from "../../protocol/people.ts";
import { Button } from "../ui.tsx";

function DocumentBody({ issueId, revision }: { issueId: string; revision: RevisionView }): ReactNode {
  const { data, error } = useQuery((client) => client.document(issueId, revision.key), revision.revisionId);
  return data ? <Markdown text={data.body} /> : <Problem error={error} />;
}

function Document(props: { issueId: string; revision: RevisionView }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="card" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {plain(props.revision.title)} <span className="muted">revision {props.revision.revision}</span>
      </summary>
      {isOpen && <DocumentBody {...props} />}
    </details>
  );
}

/** The type is never the agent's own, or a page that it wrote could open under the console's origin. */
function Download({ issueId, file }: { issueId: string; file: DeliverableView }): ReactNode {
  const action = useAction();
  const save = (): unknown =>
    action.run(async (client) => {
      const chunks: BlobPart[] = [];
      for await (const chunk of await client.deliverable(issueId, file.id)) chunks.push(chunk.slice());
      const href = URL.createObjectURL(new Blob(chunks, { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: file.filename }).click();
      URL.revokeObjectURL(href);
    });
  return (
    <div className="card next">
      <p>{plain(file.title)}</p>
      <Button onClick={save}>Save {plain(file.filename)}</Button>
      <Problem error={action.error} />
    </div>
  );
}

/** The documents, files and comments that the agent left. */
export function Notes({ issueId, documents, comments, deliverables }: NotesView & { issueId: string }): ReactNode {
  if (documents.length + comments.length + deliverables.length === 0) return null;
  return (
    <section>
      <h2>Left by the agent</h2>
      {documents.map((revision) => (
        <Document key={revision.key} issueId={issueId} revision={revision} />
      ))}
      {deliverables.map((file) => (
        <Download key={file.id} issueId={issueId} file={file} />
      ))}
      {comments.map(({ id, body }) => (
        <div key={id} className="card">
          <Markdown text={body} />
        </div>
      ))}
    </section>
  );
}
