import * as z from "zod";

export const text = z.string().min(1);
export const upTo = (max: number): z.ZodString => z.string().max(max);
export const name = (max: number): z.ZodString => z.string().min(1).max(max);
export const stableId = (max: number): z.ZodString => name(max).regex(/^[A-Za-z0-9][A-Za-z0-9._:-]*$/);
export const stableCode = name(160).regex(/^[a-z][a-z0-9_.:-]*$/);
export const natural = z.int().min(0);
export const positive = z.int().min(1);
export const timestamp = z.iso.datetime({ offset: true });
export const sha256Ref = z.string().regex(/^sha256:[a-f0-9]{64}$/);
export const anyObject = z.looseObject({});

/** Neither absolute nor climbing out of the workspace. */
export const INSIDE_WORKSPACE = /^(?!\/)(?!.*(?:^|\/)\.\.(?:\/|$)).*$/;

export function uniqueArray<T extends z.ZodType>(item: T): z.ZodArray<T> {
  return z
    .array(item)
    .refine((items) => new Set(items.map((each) => JSON.stringify(each))).size === items.length, "Repeats an item");
}

/** Compiling takes milliseconds, which only a schema that is used this often earns back. */
const USES_BEFORE_COMPILING = 30;
const hotSchemas = new WeakMap<z.ZodType, z.ZodType | number>();

/** The same schema, compiled to plain code once it has been asked for often. */
export function hot<T extends z.ZodType>(schema: T): T {
  const known = hotSchemas.get(schema) ?? 0;
  if (typeof known !== "number") return known as T;
  hotSchemas.set(schema, known < USES_BEFORE_COMPILING || z.config().jitless ? known + 1 : z.compile(schema));
  return schema;
}

/** Checks an envelope's `payload` against the schema that its type selects, if there is one. */
export function checkPayload(schema: z.ZodType | undefined, payload: unknown, context: z.RefinementCtx): void {
  if (!schema || z.validate(hot(schema), payload)) return;
  for (const issue of schema.safeParse(payload).error?.issues ?? []) {
    context.addIssue({ ...issue, path: ["payload", ...issue.path] });
  }
}
