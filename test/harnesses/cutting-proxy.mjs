// Starts the real OpenCode behind a proxy that ends its event stream at the word "Second". Given "never", the stream
// stays down. Otherwise it comes back once a permission request is waiting, so that the request falls in the gap.
import { spawn } from "node:child_process";
import { createServer, request } from "node:http";
import { createInterface } from "node:readline";

const [mode, program, ...args] = process.argv.slice(2);
const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"] }).on("exit", () => process.exit(1));
let state = "whole";

function pass(url, incoming, response) {
  const { method, headers } = incoming;
  if (incoming.url === "/event" && state === "cut") return response.writeHead(503).end();
  const outgoing = request(url + incoming.url, { method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers);
    if (incoming.url === "/permission" && mode !== "never") {
      answer.on("data", (chunk) => {
        if (chunk.includes("patterns")) state = "mended";
      });
    }
    if (incoming.url !== "/event") return answer.pipe(response);
    createInterface(answer).on("line", (line) => {
      if (state === "whole" && line.includes('"delta":"Second')) {
        state = "cut";
        console.log("The stream was cut.");
        response.end();
      }
      if (!response.writableEnded) response.write(`${line}\n`);
    });
  });
  incoming.pipe(outgoing);
}

createInterface(child.stdout).on("line", (line) => {
  const url = /listening on (\S+)/.exec(line)?.[1];
  if (!url) return;
  const server = createServer((incoming, response) => pass(url, incoming, response));
  server.listen(0, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
});
