import * as z from "zod";
import { natural } from "./prp/fields.ts";

export const gcRequest = z.strictObject({
  /** How long ago an issue must have ended to lose its events. The default is the `retention` setting. */
  olderThanMs: natural.max(1e13).optional(),
});
export type GcRequest = z.infer<typeof gcRequest>;

export interface GcOutcome {
  /** How many were removed. */
  checkouts: number;
  events: number;
  /** Checkouts that stay because they may hold the only copy of some work. */
  kept: { key: string; reason: string }[];
}
