import { type ReactNode, useState } from "react";
import { Markdown, Problem, plain, useQuery } from "../../client/react/index.ts";
import type { Notes as NotesView, RevisionView } from "../../protocol/people.ts";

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

/** The plans, documents and comments that the agent left. */
export function Notes({ issueId, documents, comments }: NotesView & { issueId: string }): ReactNode {
  if (documents.length + comments.length === 0) return null;
  return (
    <section>
      <h2>Left by the agent</h2>
      {documents.map((revision) => (
        <Document key={revision.key} issueId={issueId} revision={revision} />
      ))}
      {comments.map(({ id, body }) => (
        <div key={id} className="card">
          <Markdown text={body} />
        </div>
      ))}
    </section>
  );
}
