import { defineConfig } from "tsdown";

export default defineConfig({
  entry: {
    cli: "src/cli/main.ts",
    server: "src/server/main.ts",
    runner: "src/runner/main.ts",
    remote: "src/environments/remote-main.ts",
    "mcp-relay": "src/runner/mcp-relay.ts",
    "pi-extension": "src/drivers/pi/extension.ts",
    "scripted-agent": "src/testing/scripted-agent-main.ts",
    index: "src/index.ts",
    client: "src/client/index.ts",
    evals: "src/evals/index.ts",
    testing: "src/testing/index.ts",
  },
  platform: "node",
  target: "node20",
  fixedExtension: false,
  dts: false,
  // dist/console and the React bindings are built apart, and only when their own sources change.
  clean: ["dist/*.js"],
  // Everything is bundled except the SQLite binding, which is native.
  deps: { alwaysBundle: [/^zod/], neverBundle: ["libsql", "pg-native"], onlyBundle: false },
  inputOptions: { resolve: { mainFields: ["module", "main"] } },
});
