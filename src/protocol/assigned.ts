// What an operator can assign to an agent beyond its harness and model.
import * as z from "zod";
import { REFERENCE } from "./server-secrets.ts";

export const variableName = z
  .string()
  .regex(/^[A-Za-z_][A-Za-z0-9_]*$/, "Expected the name of an environment variable");
const absolutePath = z.string().max(4096).startsWith("/", "Expected an absolute path");
const serverName = z
  .string()
  .regex(/^[\w-]{1,32}$/, "Expected a name of at most 32 letters, digits, _ and -")
  .refine((name) => name !== "paperclip", "Expected another name: this one is Bulldog's own");

const shared = {
  name: serverName,
  /** A private Unix socket behind the server. Calls that name the same one never overlap. */
  serialResource: absolutePath.optional(),
};

export const httpServer = z.strictObject({
  ...shared,
  url: z.url({ protocol: /^https?$/ }),
  headers: z
    .record(z.string().regex(/^[\w-]+$/), z.string())
    .refine(
      (all) => Object.entries(all).every(([name, value]) => !/auth|key|token/i.test(name) || value.match(REFERENCE)),
      `Expected a credential as a variable, such as "Bearer \${TOKEN}", so that it is not stored`,
    )
    .default({}),
});

export const stdioServer = z.strictObject({
  ...shared,
  command: absolutePath,
  args: z.array(z.string()).max(100).default([]),
  cwd: absolutePath.default("/"),
  sha256: z.string().regex(/^[0-9a-f]{64}$/, "Expected a SHA-256 as 64 lowercase hex digits"),
  env: z.record(variableName, z.string()).default({}),
});
export type StdioServer = z.infer<typeof stdioServer>;

const mcpServer = z.union([httpServer, stdioServer]);
export type McpServer = z.infer<typeof mcpServer>;

export const assigned = z.strictObject({
  instructions: z.string().trim().min(1).max(100_000).optional(),
  /** Folders that each hold a SKILL.md. */
  skills: z.array(absolutePath).max(100).optional(),
  mcpServers: z
    .array(mcpServer)
    .max(32)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "Expected each name once")
    .optional(),
  /** The account's own home, or a prepared folder. Absent means a private home for each issue. */
  home: z.union([z.literal("preconfigured"), absolutePath], "Expected preconfigured or an absolute path").optional(),
});
export type Assigned = z.infer<typeof assigned>;
