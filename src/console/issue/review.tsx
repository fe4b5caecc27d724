import { createElement, type ReactNode, useEffect, useState } from "react";
import type { IssueView, MergeOutcome } from "../../client/index.ts";
import { addressee, Problem, useAction, useDraft, useQuery } from "../../client/react/index.ts";
import { describeMerge } from "../../protocol/wording.ts";
import { InTerminal, useCaller, useIsViewer } from "../caller.tsx";
import { useKeys } from "../keys.ts";
import { Button, Empty, useList } from "../ui.tsx";
import { type Diff, type DiffFile, type DiffLine, loadDiff } from "./diff.ts";
import { nextStep, proofOf, Says } from "./next-step.tsx";

const SIGNS = { add: "+", del: "−", normal: " " };

function Counts({ additions, deletions }: DiffFile): ReactNode {
  return (
    <span className="counts">
      <span className="bd-good">+{additions}</span> <span className="bd-bad">−{deletions}</span>
    </span>
  );
}

/** The folder comes last, since it is the end that a narrow list cuts off. */
function Name({ path }: DiffFile): ReactNode {
  const at = path.lastIndexOf("/") + 1;
  return (
    <span>
      {path.slice(at)} <span className="muted">{path.slice(0, at)}</span>
    </span>
  );
}

function Line({ line, guarded }: { line: DiffLine; guarded: string[] }): ReactNode {
  if (line.type === "hunk") return <div className="hunk">{line.text}</div>;
  if (line.type === "file") {
    const { path, note } = line.file;
    return (
      <h2>
        <code>{path}</code> <span className="muted">{note}</span> {guarded.includes(path) && <b>protected</b>}
        <Counts {...line.file} />
      </h2>
    );
  }
  return (
    <div className="change" data-type={line.type}>
      <span>{line.before}</span>
      <span>{line.after}</span>
      <span>{SIGNS[line.type]}</span>
      {createElement(
        "code",
        null,
        ...line.tokens().map(({ text, className }) => createElement("span", { className }, text)),
      )}
    </div>
  );
}

function Changes({ diff: { files, lines }, guarded }: { diff: Diff; guarded: string[] }): ReactNode {
  const [current, setCurrent] = useState(0);
  const names = useList(files.length, 28);
  const body = useList(lines.length, 20);
  const show = (index: number): void => {
    const file = files[index];
    if (!file) return;
    setCurrent(index);
    names.list.scrollToIndex(index);
    body.list.scrollToIndex(file.line, { align: "start" });
  };
  useKeys({ j: () => show(current + 1), k: () => show(current - 1) });
  return (
    <div className="review">
      {names.draw("Changed files", "files", (index) => (
        <button type="button" title={files[index]?.path} aria-current={index === current} onClick={() => show(index)}>
          <Name {...(files[index] as DiffFile)} /> <Counts {...(files[index] as DiffFile)} />
        </button>
      ))}
      {body.draw("Diff", "diff", (index) => (
        <Line line={lines[index] as DiffLine} guarded={guarded} />
      ))}
    </div>
  );
}

function Judgement({ issue }: { issue: IssueView }): ReactNode {
  const { id, path, status, summary } = issue;
  const [comment, setComment] = useDraft(`review-${id}`);
  const [merged, setMerged] = useState<MergeOutcome>();
  const action = useAction();
  const { errands } = useCaller();
  const isViewer = useIsViewer();
  const isInReview = path?.kind === "review";
  const { by, suffix } = addressee(isInReview ? path.owner : undefined);
  const requestChanges = (): unknown =>
    action.run(async (client) => {
      await (isInReview ? client.act(id, "reject", { message: comment, by }) : client.relaunch(id, comment));
      setComment("");
    });
  return (
    <div className="judgement">
      <p role="status">{merged ? describeMerge(merged) : <Says {...nextStep(issue)} />}</p>
      <Problem error={action.error} />
      {status === "done" && summary.branch && !errands && !isViewer && <InTerminal command={`merge ${issue.key}`} />}
      {!isViewer && (isInReview || status === "done") && (
        <div className="bd-actions">
          <textarea
            className="bd-input"
            rows={1}
            aria-label="What should change"
            placeholder="What should change? This goes to the agent."
            value={comment}
            onChange={({ target }) => setComment(target.value)}
          />
          <Button disabled={!comment.trim()} onClick={requestChanges}>
            Request changes
          </Button>
          {isInReview && (
            <Button isPrimary onClick={() => action.run((client) => client.act(id, "approve", { by }))}>
              Approve{suffix}
            </Button>
          )}
          {!isInReview && summary.branch && errands && (
            <Button
              isPrimary
              disabled={Boolean(merged)}
              onClick={() => action.run((client) => client.merge(id).then(setMerged))}
            >
              {merged ? "Merged" : "Merge"}
            </Button>
          )}
        </div>
      )}
    </div>
  );
}

export default function Review({ issue }: { issue: IssueView }): ReactNode {
  const { commit } = issue.summary;
  const { data, error, reload } = useQuery(
    async (client) => ({ commit, diff: await loadDiff(client, issue.id) }),
    commit,
  );
  // The issue comes again when a lost server is back.
  useEffect(() => error && reload(), [issue]);
  // Nobody is offered a judgement on work that is not on the screen.
  if (data?.commit !== commit) return error ? <Problem error={error} /> : <p className="empty">Reading the diff…</p>;
  const { diff } = data;
  return (
    <>
      {diff.isCut && (
        <p className="banner">
          This shows the first 20 MiB. <code>bulldog diff {issue.key}</code> prints it all.
        </p>
      )}
      {diff.files.length > 0 ? (
        <Changes diff={diff} guarded={proofOf(issue)?.protectedPaths ?? []} />
      ) : (
        <Empty
          title={
            issue.path?.kind === "running" ? "The diff appears once the run's work is saved" : "No file has changed"
          }
        />
      )}
      <Judgement key={commit} issue={issue} />
    </>
  );
}
