import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { deserializeMessage, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type Child, launch, Tail } from "../../host/launch.ts";
import { readLines } from "../../host/lines.ts";
import type { Redactor } from "../../host/redact.ts";
import type { StdioServer } from "../../protocol/assigned.ts";
import type { Variables } from "../../protocol/issue.ts";
import { fillSecrets } from "../../protocol/server-secrets.ts";

export interface Surroundings {
  variables: Variables;
  mark: string;
  redactor: Redactor;
}

export interface LocalTransport extends Transport {
  errors?: Tail;
}

/** Starts a pinned server with nothing but its own environment. The SDK's transport would add the runner's. */
export function localTransport(server: StdioServer, { variables, mark, redactor }: Surroundings): LocalTransport {
  const { command, args, sha256, cwd } = server;
  const env = fillSecrets(server.env, variables);
  let child: Child | undefined;
  let isClosed = false;
  const line = (text: string): void => {
    try {
      transport.onmessage?.(deserializeMessage(text));
    } catch (error) {
      transport.onerror?.(error as Error);
    }
  };
  const transport: LocalTransport = {
    async start() {
      const hash = createHash("sha256");
      await pipeline(createReadStream(command), hash);
      const actual = hash.digest("hex");
      if (actual !== sha256) throw new Error(`${command} has the SHA-256 ${actual}, which is not the pinned one.`);
      if (isClosed) throw new Error("The run has ended.");
      child = launch([command, ...args], { cwd, env, confinement: null, mark });
      transport.errors = new Tail(2000, child.stderr, redactor);
      // The call that an oversized answer belongs to would otherwise wait for ever.
      void readLines(child.stdout, { line, oversized: () => void transport.close() })
        .catch(() => {})
        // By then its last words on stderr have been read too.
        .then(() => setImmediate(() => transport.onclose?.()));
    },
    send: async (message) => void child?.stdin.write(serializeMessage(message)),
    async close() {
      isClosed = true;
      await child?.stop();
    },
  };
  return transport;
}
