import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { log } from "../../host/log.ts";
import { rateLimit } from "../../host/rate.ts";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import { LINK_PATH } from "../../protocol/link.ts";
import { accessRoutes } from "./access.ts";
import { authorityRoutes } from "./authority.ts";
import { endSessions } from "./browser-sessions.ts";
import { consoleRoutes } from "./console.ts";
import { environmentRoutes } from "./environments.ts";
import { feedRoutes } from "./feeds.ts";
import { requireJson, requireOwnOrigin, requireSameRelease, requireToken } from "./guard.ts";
import { issueRoutes } from "./issues.ts";
import { objectRoutes } from "./objects.ts";
import { openApiDocument } from "./openapi.ts";
import { pageHeaders, servePage } from "./pages.ts";
import { peopleRoutes } from "./people.ts";
import { type ApiContext, type Route, route, serveRoute } from "./route.ts";
import { runRoutes } from "./runs.ts";
import { spendRoutes } from "./spend.ts";
import { upkeepRoutes } from "./upkeep.ts";
import { webhookRoutes } from "./webhooks.ts";

const MAX_BODY_BYTES = 8 * 1024 * 1024;
const REQUESTS_PER_SECOND = 5000;
const REQUEST_BURST = 20_000;

const STATUS_CODES: Record<string, 400 | 401 | 403 | 404 | 409 | 413 | 415 | 429> = {
  bad_request: 400,
  version_mismatch: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  wrong_state: 409,
  paperclip_runner_rollout_disabled: 409,
  too_large: 413,
  rate_limited: 429,
  not_json: 415,
};

export const ROUTES: Route[] = [
  route({
    method: "get",
    path: "/status",
    summary: "The server, its runner and their load",
    handle: (call) => call.status(call.companyId),
  }),
  route({ method: "get", path: "/openapi.json", summary: "This document", handle: () => openApiDocument(ROUTES) }),
  ...accessRoutes,
  ...issueRoutes,
  ...objectRoutes,
  ...environmentRoutes,
  ...peopleRoutes,
  ...runRoutes,
  ...authorityRoutes,
  ...upkeepRoutes,
  ...spendRoutes,
  ...webhookRoutes,
  ...feedRoutes,
  ...consoleRoutes,
];

function refuse(code: string, message: string): () => never {
  return () => {
    throw new BulldogError(code, message);
  };
}

/** Counted after the token and by company, so that neither a stranger nor a neighbour can use up an allowance. */
function limitRate(): MiddlewareHandler {
  const limits = new Map<string, () => boolean>();
  return (http, next) => {
    const { companyId } = http.get("caller");
    const admits = limits.get(companyId) ?? rateLimit(REQUESTS_PER_SECOND, REQUEST_BURST);
    limits.set(companyId, admits);
    return (admits() ? next : refuse("rate_limited", "Too many requests. Try again in a second."))();
  };
}

/** The HTTP API. Only the health route is open: an agent can reach loopback too. */
export function createApp(context: ApiContext, localToken?: string): Hono {
  const app = new Hono();
  endSessions(context).catch((error) => log("Expired browser sessions could not be removed", error));
  // Probes come by the address of a pod, which is no name of the server's.
  app.get("/api/health", (http) => http.json({ status: "ok" }));
  // A proxy has dropped the upgrade. To the runner, a 401 would mean that it is fenced.
  app.get(LINK_PATH, (http) => http.body(null, 426, { upgrade: "websocket" }));
  app.use(requireOwnOrigin(context));
  app.use("/api/*", requireSameRelease, requireToken(context, localToken), limitRate());
  app.post(
    "/api/*",
    requireJson,
    bodyLimit({ maxSize: MAX_BODY_BYTES, onError: refuse("too_large", "A request may have 8 MiB at most.") }),
  );
  for (const each of ROUTES) app[each.method](`/api${each.path}`, (http) => serveRoute(each, context, http));
  app.all("/api/*", refuse("not_found", "There is no such route. /api/openapi.json lists them."));
  app.get("*", pageHeaders, servePage);
  app.onError((error, http) => {
    const { code, message } = toFailure(error);
    const status = STATUS_CODES[code];
    if (!status) log(`${http.req.method} ${http.req.routePath} failed`, error);
    return http.json(
      { code, error: status ? message : "The server could not answer. Its log has the cause." },
      status ?? 500,
    );
  });
  return app;
}
