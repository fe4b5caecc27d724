import type { Context as HonoContext } from "hono";
import * as z from "zod";
import { canonicalJson, MAX_NESTING, MAX_PAYLOAD_NESTING } from "../../protocol/canonical.ts";
import { BulldogError } from "../../protocol/errors.ts";
import { describeInvalid } from "../../protocol/invalid.ts";
import type { ServerStatus } from "../../protocol/views.ts";
import type { Context } from "../context.ts";
import { type Caller, requireScope } from "./guard.ts";
import { screenInput } from "./screen.ts";

export interface ApiContext extends Context {
  /** The default company. In a `Call` it is the caller's. */
  companyId: string;
  publicUrl?: string;
  status(companyId: string): Promise<ServerStatus>;
  runner: { drain(): void; revoke(): Promise<void> };
}

/** What a handler gets: the path's `:id`, and its query (for GET) or body (for POST), already checked. */
export interface Call<Input> extends ApiContext {
  caller: Caller;
  id: string;
  input: Input;
  http: HonoContext;
}

/** One route, from which both the server and the OpenAPI document are made. */
export interface Route<Input = unknown> {
  method: "get" | "post";
  path: string;
  summary: string;
  /** By default a GET needs a viewer, and a POST an operator. An admin is an operator of the default company. */
  needs?: "viewer" | "operator" | "admin";
  /** It works on the user's own machine, so a team server refuses it. */
  localOnly?: boolean;
  input?: z.ZodType<Input>;
  /** The media type, if it is not JSON. */
  produces?: string;
  /** Returns a `Response`, or a value to send as JSON. */
  handle(call: Call<Input>): unknown;
}

export const route = <Input>(definition: Route<Input>): Route => definition;

/** A named token speaks for itself. Only the local operator's word is taken for who is asking. */
export function signed<Input extends object>({ caller: { name }, input }: Call<Input>): Input & { by?: string } {
  const { by = name } = input as { by?: string };
  if (name === undefined || by === name) return { ...input, by };
  throw new BulldogError("forbidden", `This token is ${name}'s, and cannot act as ${by}. Use a token of that name.`);
}

export const queryNumber = (fallback: number): z.ZodType<number> => z.coerce.number().int().min(0).default(fallback);

async function readBody(http: HonoContext): Promise<unknown> {
  const text = await http.req.text();
  try {
    const body = text === "" ? {} : JSON.parse(text);
    canonicalJson(body, MAX_NESTING - MAX_PAYLOAD_NESTING);
    return body;
  } catch (cause) {
    throw new BulldogError("bad_request", `The request's body is not usable JSON: ${(cause as Error).message}`, {
      cause,
    });
  }
}

export async function serveRoute(definition: Route, server: ApiContext, http: HonoContext): Promise<Response> {
  const caller = http.get("caller");
  requireScope(definition, caller, server.isTeam);
  const context = { ...server, companyId: caller.companyId };
  const given = definition.method === "get" ? http.req.query() : await readBody(http);
  const parsed = definition.input?.safeParse(given);
  if (parsed?.error) throw new BulldogError("bad_request", describeInvalid(parsed.error));
  const id = http.req.param("id") ?? "";
  const isAboutIssue = definition.method !== "get" && definition.path.startsWith("/issues/:id");
  const input = parsed && isAboutIssue ? await screenInput(context, id, parsed.data as object) : parsed?.data;
  const answer = await definition.handle({ ...context, caller, id, input, http });
  return answer instanceof Response ? answer : http.json(answer as object);
}
