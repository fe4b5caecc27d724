// An HTTP server on loopback that keeps what it is sent: a webhook's receiver, or an OTLP collector.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** `answers` are used up one for each request: `[status, headers]`, or "hang". After them, 200. */
export async function startReceiver(...answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: await text(request) });
    const answer = answers.shift() ?? [200];
    if (answer !== "hang") response.writeHead(...answer).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const { port } = server.address();
  return { url: `http://127.0.0.1:${port}`, port, requests, answers, close };
}
