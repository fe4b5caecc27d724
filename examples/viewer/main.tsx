// Shows the newest issue, live, and lets a person answer and steer its agent.
import { BulldogClient } from "bulldog-runner/client";
import {
  BulldogProvider,
  Composer,
  Problem,
  RequestCard,
  Transcript,
  useIssues,
  useThread,
} from "bulldog-runner/react";
import "bulldog-runner/react.css";
import type { ReactNode } from "react";
import { createRoot } from "react-dom/client";

function Issue({ name }: { name: string }): ReactNode {
  const thread = useThread(name);
  return (
    <>
      <Transcript thread={thread} />
      {thread.requests?.map((request) => (
        <RequestCard key={request.id} request={request} />
      ))}
      {thread.issue && <Composer issue={thread.issue} messages={thread.notes?.messages} />}
    </>
  );
}

function Newest(): ReactNode {
  const { issues: [newest] = [], error } = useIssues();
  if (error) return <Problem error={error} />;
  return newest ? <Issue key={newest.id} name={newest.id} /> : "No issue yet.";
}

const client = new BulldogClient({ url: location.origin, token: prompt("Paste what `bulldog token` prints") ?? "" });

createRoot(document.getElementById("root") as HTMLElement).render(
  <BulldogProvider client={client}>
    <Newest />
  </BulldogProvider>,
);
