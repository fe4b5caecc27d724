/** A scripted agent's step that asks for permission. An option's id is its kind and `-id`. */
export const permit = (toolCall, kinds = ["allow_always", "allow_once", "reject_once"], sessionId?: string) => ({
  ask: "session/request_permission",
  params: {
    ...(sessionId && { sessionId }),
    toolCall: { toolCallId: "call", ...toolCall },
    options: kinds.map((kind) => ({ optionId: `${kind}-id`, name: kind, kind })),
  },
});

/** Asks to run a command, for a subagent's session if one is named. */
export const permitCommand = (title, sessionId?: string) =>
  permit({ kind: "execute", title }, ["allow_once", "reject_once"], sessionId);
