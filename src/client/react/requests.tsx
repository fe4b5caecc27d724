import type { ReactNode, SubmitEvent } from "react";
import type { InteractionView } from "../../protocol/attention.ts";
import type { Answers, RequestView } from "../../protocol/people.ts";
import type { Answer, Question } from "../../protocol/questions.ts";
import { count } from "../../protocol/text.ts";
import { BOARD, spaced } from "../../protocol/wording.ts";
import { useAction, useQuery } from "./context.tsx";
import { Button, Problem, plain } from "./parts.tsx";

/** Only its addressee may decide a request, so the button names them and the decision is recorded as theirs. */
export function addressee(owner = BOARD): { by?: string; suffix: string } {
  return owner === BOARD ? { suffix: "" } : { by: owner, suffix: ` as ${plain(owner)}` };
}

function Field({ question, name }: { question: Question; name: string }): ReactNode {
  const { prompt, helpText, required } = question;
  const help = helpText && <p className="bd-note">{plain(helpText)}</p>;
  if (question.answerMode === "text") {
    return (
      <fieldset>
        <legend>{plain(prompt)}</legend>
        {help}
        <textarea className="bd-input" name={`${name}.text`} aria-label={prompt} required={required} rows={2} />
      </fieldset>
    );
  }
  const { answerMode, options, customAnswer } = question;
  const type = answerMode === "single_select" ? "radio" : "checkbox";
  const other = customAnswer?.label ?? "Another answer";
  return (
    <fieldset>
      <legend>{plain(prompt)}</legend>
      {help}
      {options.map(({ id, label, description, recommended }) => (
        <label key={id}>
          <input type={type} name={name} value={id} required={required && type === "radio" && !customAnswer} />
          {plain(label)}
          <span className="bd-note">
            {plain([recommended && "Recommended", description].filter(Boolean).join(" · "))}
          </span>
        </label>
      ))}
      {customAnswer && <input className="bd-input" name={`${name}.text`} aria-label={other} placeholder={other} />}
    </fieldset>
  );
}

function readAnswer(form: FormData, { answerMode }: Question, name: string): Answer | undefined {
  const typed = String(form.get(`${name}.text`) ?? "").trim();
  const selectedOptionIds = form.getAll(name).map(String);
  if (answerMode === "text") return typed ? { text: typed } : undefined;
  if (answerMode === "multi_select") return { selectedOptionIds, customText: typed || undefined };
  if (typed) return { customText: typed };
  return selectedOptionIds.length > 0 ? { selectedOptionIds } : undefined;
}

export interface RequestCardProps {
  request: RequestView;
  /** The issue's own record of the request, which gives its terms. */
  interaction?: InteractionView;
}

const TITLES: Record<string, string> = {
  permission: "The agent asks for permission",
  approval: "An approval is needed",
};

const SEQUELS: Record<InteractionView["policy"], string> = {
  none: "Your answer is recorded.",
  wake_assignee: "Your answer goes to the agent.",
  wake_assignee_on_accept: "The agent goes on if you accept.",
};

function Terms({ issueId, attentionId, owner, expiresAt, policy }: InteractionView): ReactNode {
  const { data } = useQuery(async (client) => (attentionId ? client.listRequests(issueId) : undefined), attentionId);
  const routed = data?.items.find(({ id }) => id === attentionId);
  const until = expiresAt ?? routed?.expiresAt;
  const terms = [
    `For ${owner}.`,
    routed && `Authority: ${spaced(routed.minimumAuthority)}. Scope: ${spaced(routed.scope)}.`,
    routed && `${count(routed.attempts.length, "route")} tried.`,
    until && `Expires ${new Date(until).toLocaleString()}.`,
    SEQUELS[policy],
  ];
  return <p className="bd-note">{terms.filter(Boolean).join(" ")}</p>;
}

/** A question, a permission or an approval, as a form. */
export function RequestCard({ request: { id, issueId, kind, input }, interaction }: RequestCardProps): ReactNode {
  const action = useAction();
  const { by, suffix } = addressee(interaction?.owner);
  const isRepeated = input.title === input.questions[0]?.prompt;
  const title = plain([TITLES[kind], !isRepeated && input.title].filter(Boolean).join(": ") || "The agent asks");
  const onSubmit = (event: SubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const answers: Answers = Object.fromEntries(
      input.questions.flatMap((question, at) => {
        const answer = readAnswer(form, question, `q${at}`);
        return answer ? [[question.id, answer]] : [];
      }),
    );
    action.run((client) => client.answer(issueId, { requestId: id, answers, by }));
  };
  return (
    <form className="bd-request" aria-label={title} onSubmit={onSubmit}>
      <strong>{title}</strong>
      {interaction && <Terms {...interaction} />}
      {input.description && <p>{plain(input.description)}</p>}
      {input.questions.map((question, at) => (
        <Field key={question.id} question={question} name={`q${at}`} />
      ))}
      <Problem error={action.error} />
      <div className="bd-actions">
        <Button isPrimary type="submit">
          {plain(input.submitLabel ?? "Answer") + suffix}
        </Button>
      </div>
    </form>
  );
}
