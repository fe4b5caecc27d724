// How git objects travel between machines. A parcel is a line of JSON and then a git pack, cut into chunks.
import * as z from "zod";
import { commitId } from "./proof.ts";
import { natural } from "./prp/fields.ts";

export const CHUNK_BYTES = 512 * 1024;
export const MAX_PARCEL_BYTES = 2 * 1024 ** 3;
export const MAX_HOLDINGS = 1000;

/** Commits that are there with all that they lead to, but for the parents of the `shallow` ones. */
export const holdings = z.object({ commits: z.array(commitId).max(100_000), shallow: z.array(commitId).max(100_000) });
export type Holdings = z.infer<typeof holdings>;

export const parcelRequest = z.strictObject({ wants: z.array(commitId).min(1).max(1000), holdings });
export type ParcelRequest = z.infer<typeof parcelRequest>;

/** The last chunk of a parcel has it verified and stored. */
export const chunk = z.strictObject({
  parcel: z.uuid(),
  n: natural.max(MAX_PARCEL_BYTES / CHUNK_BYTES),
  data: z
    .string()
    .max(2 * CHUNK_BYTES)
    .regex(/^[A-Za-z0-9+/=]*$/),
  isLast: z.boolean(),
});
export type Chunk = z.infer<typeof chunk>;
