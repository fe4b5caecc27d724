// Started by a harness that takes MCP servers on stdio only. Passes each message on to the tool bridge.
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const harness = new StdioServerTransport();
const bridge = new StreamableHTTPClientTransport(new URL(process.argv[2] ?? ""), {
  requestInit: { headers: { authorization: `Bearer ${process.env.BULLDOG_TOOL_TOKEN}` } },
});

bridge.onmessage = (message) => void harness.send(message);
harness.onmessage = (message) =>
  void bridge.send(message).catch((error: Error) => {
    if ("id" in message)
      void harness.send({ jsonrpc: "2.0", id: message.id, error: { code: -32603, message: error.message } });
  });
void Promise.all([bridge.start(), harness.start()]);
