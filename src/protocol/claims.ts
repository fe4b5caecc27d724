import * as z from "zod";

/** Leave to use a group of tools. A run holds every claim that its issue does not withhold. */
export const claim = z.enum([
  "discovery:tasks:read",
  "discovery:agents:read",
  "delegation:tasks:create",
  "dependencies:write",
  "governance:approvals:read",
  "governance:approvals:request",
  "governance:approvals:comment",
  "control_plane:wakes",
]);
export type Claim = z.infer<typeof claim>;
