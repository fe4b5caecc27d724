// Holds the provider's key in the runner. The harness gets a token that is good for one model, until its run ends.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import { rootCertificates } from "node:tls";
import { toFailure } from "../../protocol/errors.ts";
import type { Variables } from "../../protocol/issue.ts";

const MAX_BODY_BYTES = 64 * 1024 * 1024;
const ENDPOINTS = new Set(["/chat/completions", "/responses", "/messages"]);
const PASSED_HEADERS = /^(content-type|accept|user-agent|anthropic-.*|http-referer|x-title)$/;

export interface Upstream {
  url: string;
  key: string | undefined;
  model: string;
  /** The variables, which may name a proxy and certificates. */
  env: Variables;
}

export interface KeyProxy {
  url: string;
  token: string;
  close(): void;
}

async function routeTo({ protocol, hostname }: URL, env: Variables): Promise<https.RequestOptions> {
  if (protocol === "http:") return {};
  const extra = env.NODE_EXTRA_CA_CERTS ?? env.SSL_CERT_FILE;
  const ca = extra ? [...rootCertificates, readFileSync(extra, "utf8")] : undefined;
  const proxy = env.https_proxy ?? env.HTTPS_PROXY;
  const isExempt = (env.no_proxy ?? env.NO_PROXY ?? "")
    .split(/[\s,]+/)
    .some((name) => name === "*" || `.${hostname}`.endsWith(`.${name.replace(/^\*?\./, "")}`));
  if (!proxy || isExempt) return { ca };
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  return { ca, agent: new HttpsProxyAgent(proxy, { keepAlive: true }) };
}

function refuse(response: http.ServerResponse, status: number, message: string): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
}

/** The body, written out afresh so that the provider reads the same model. Undefined if it asks for another. */
async function readBody(request: http.IncomingMessage, model: string): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) return undefined;
    chunks.push(chunk);
  }
  try {
    const body = JSON.parse(Buffer.concat(chunks).toString());
    // OpenRouter falls back to whatever `models` lists.
    return body.model === model && body.models === undefined ? JSON.stringify(body) : undefined;
  } catch {
    return undefined;
  }
}

export async function startKeyProxy({ url, key, model, env }: Upstream): Promise<KeyProxy> {
  const token = randomBytes(32).toString("base64url");
  const base = new URL(url);
  const route = await routeTo(base, env);
  const forward = async (request: http.IncomingMessage, response: http.ServerResponse): Promise<void> => {
    const isBearer = request.headers.authorization === `Bearer ${token}`;
    if (!isBearer && request.headers["x-api-key"] !== token) return refuse(response, 401, "The token is not valid.");
    const body = request.method === "POST" && ENDPOINTS.has(request.url ?? "") && (await readBody(request, model));
    if (!body) return refuse(response, 403, `This token is good only for completions by ${model}.`);
    const headers = {
      ...Object.fromEntries(Object.entries(request.headers).filter(([name]) => PASSED_HEADERS.test(name))),
      ...(key && (isBearer ? { authorization: `Bearer ${key}` } : { "x-api-key": key })),
    };
    const target = new URL(base);
    target.pathname = base.pathname.replace(/\/$/, "") + request.url;
    const outgoing = (base.protocol === "http:" ? http : https).request(target, { ...route, method: "POST", headers });
    response.once("close", () => response.writableFinished || outgoing.destroy());
    const [answer] = (await once(outgoing.on("error", () => {}).end(body), "response")) as [http.IncomingMessage];
    await pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers));
  };
  const server = http.createServer((request, response) =>
    forward(request, response).catch((error) =>
      refuse(response, 502, `${base.host} could not be reached: ${toFailure(error).message}`),
    ),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = (): void => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, token, close };
}
