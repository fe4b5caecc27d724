import type { RequestListener } from "node:http";

/**
 * Answers liveness and readiness, under any host name and with no token, and passes on every other request.
 * `unready` gives the reason why the process should get no work now, if there is one.
 */
export function withProbes(unready: () => string | undefined, next?: RequestListener): RequestListener {
  return (request, response) => {
    const answer = (code: number, status: string): void =>
      void response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify({ status }));
    if (request.url === "/api/health") return answer(200, "ok");
    if (request.url !== "/api/ready") return next ? next(request, response) : answer(404, "not_found");
    const reason = unready();
    answer(reason ? 503 : 200, reason ?? "ok");
  };
}
