// The console's own files. They are the same for everyone and hold no data, so they need no token.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Context as HonoContext, MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { getMimeType } from "hono/utils/mime";
import { PACKAGE_ROOT } from "../../host/install.ts";

const SELF = ["'self'"];
const NONE = ["'none'"];

export const pageHeaders: MiddlewareHandler = secureHeaders({
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    requireTrustedTypesFor: ["'script'"],
  },
});

/** An asset's name holds its digest. Any other path is a screen, which the page routes to itself. */
export async function servePage(http: HonoContext): Promise<Response> {
  const asset = /^\/(assets\/\w[\w.-]*)$/.exec(http.req.path)?.[1];
  const name = asset ?? "index.html";
  const body = await readFile(join(PACKAGE_ROOT, "dist/console", name)).catch(() => undefined);
  if (!body) return http.notFound();
  return http.body(body, 200, {
    "content-type": getMimeType(name) ?? "application/octet-stream",
    "cache-control": asset ? "max-age=31536000, immutable" : "no-store",
  });
}
