// The rows behind the agent's tools and a person's input.
import type { MessageView } from "../../protocol/people.ts";
import type { Owned } from "./authority-tables.ts";

export interface ToolTables {
  /** A receipt for every call. It keeps a digest of the input, and never the input. */
  tool_calls: Owned & {
    id: string;
    run_id: string;
    call_id: string;
    tool: string;
    /** With its scope and tool. Only the call that had the effect holds it. */
    idempotency_key: string | null;
    input_digest: string;
    code: string;
    result_json: string;
  };
  comments: Owned & { id: string; number: number; run_id: string; approval_id: string | null; body_json: string };
  document_revisions: Owned & { id: string; key: string; revision: number; heading_json: string; body_json: string };
  deliverables: Owned & { id: string; heading_json: string; content_base64: string };
  /** A person's input, with how and in which run the agent got it. */
  messages: Owned & {
    id: string;
    number: number;
    text_json: string;
    delivery: MessageView["delivery"];
    run_id: string | null;
  };
  /** Issues that may not start yet, because they build on work that is still under way. */
  pending_bases: Owned & { parent_run_id: string | null };
}
