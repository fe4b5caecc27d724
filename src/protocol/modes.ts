import * as z from "zod";

/** Plan and ask are read-only. */
export const workMode = z.enum(["standard", "plan", "ask"]);
export type WorkMode = z.infer<typeof workMode>;

/** What happens when a harness asks before it acts, from the widest mode to the narrowest. */
export const permissionMode = z.enum(["approve-all", "approve-paperclip", "approve-reads", "deny-all"]);
export type PermissionMode = z.infer<typeof permissionMode>;
