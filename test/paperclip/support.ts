import { quote } from "shell-quote";
import { CHECK, FINISH } from "../support/world.ts";

export const WRONG = [{ write: { "add.js": "export const add = () => 0;\n" } }, FINISH];
export const ASK = {
  tool: "request_human_input",
  input: {
    ...{ interactionKind: "questions", title: "Two things", prompt: "Which way?" },
    payload: {
      questions: [
        {
          id: "sign",
          prompt: "Which sign?",
          options: [
            { id: "plus", label: "Plus" },
            { id: "minus", label: "Minus" },
          ],
        },
        { id: "why", prompt: "Why?" },
      ],
    },
  },
};
export const ANSWERS = [
  { questionId: "sign", optionIds: ["plus"] },
  { questionId: "why", optionIds: ["bulldog:text"], otherText: "Because it adds" },
];

/** A Paperclip agent's `adapterConfig` for the scripted agent. */
export const configFor = (world, script, flags = []) => ({
  cwd: world.repo,
  checks: CHECK[1],
  flags: quote([...world.agent(script), ...flags]),
  env: { BULLDOG_HOME: world.home },
});
