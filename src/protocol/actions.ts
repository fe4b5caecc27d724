import * as z from "zod";
import { personName } from "./contract.ts";
import { issueStatus, resumeRequest } from "./issue.ts";
import { name } from "./prp/fields.ts";

export type Action = "approve" | "reject" | "retry" | "cancel" | "reassess" | "status";

/** The body of a request to `/issues/:id/<action>`. */
export const actionRequest = resumeRequest.extend({
  /** For `cancel`. The default is the issue. */
  scope: z.enum(["turn", "run", "issue"]).optional(),
  /** For `status`. */
  status: issueStatus.optional(),
  /** For `approve` and `reject`: one approval or work product, and the name of the person who judges. */
  id: name(160).optional(),
  by: personName.optional(),
});
export type ActionRequest = z.infer<typeof actionRequest>;
