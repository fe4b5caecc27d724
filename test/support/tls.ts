import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** Makes a self-signed certificate for the names, such as `DNS:localhost` or `IP:127.0.0.1`, and returns its files. */
export function makeCertificate(folder, names) {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(folder, name));
  const kind = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "1"];
  const subject = ["-subj", "/CN=Test", "-addext", `subjectAltName=${names}`];
  execFileSync("openssl", ["req", ...kind, ...subject, "-out", cert, "-keyout", key], { stdio: "ignore" });
  return { cert, key };
}

/** An HTTPS proxy that answers for `hosts` itself and connects to nothing. Returns the variables that select it. */
export async function standInFor(hosts, folder, handler) {
  const files = makeCertificate(
    folder,
    hosts.map((host) => `DNS:${host}`),
  );
  const inner = createSecureServer({ cert: readFileSync(files.cert), key: readFileSync(files.key) }, handler);
  const proxy = createServer().on("connect", (_, socket) => {
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    inner.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  return { HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`, NODE_EXTRA_CA_CERTS: files.cert };
}

/** Answers a request with what `url` answers. */
export function relay(request, response, url) {
  const outgoing = forward(url, { method: request.method, headers: request.headers }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
  );
  request.pipe(outgoing.on("error", () => response.destroy()));
}
