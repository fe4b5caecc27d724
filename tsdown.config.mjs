import { defineConfig } from "tsdown";

const common = {
  platform: "node",
  target: "node20",
  fixedExtension: false,
  dts: false,
  // Takes two fifths off the bundles. Stack traces keep their function names.
  minify: { compress: false, mangle: { keepNames: true } },
  // Everything is bundled except the SQLite binding, which is native.
  deps: { alwaysBundle: [/^zod/], neverBundle: ["libsql", "pg-native"], onlyBundle: false },
  inputOptions: { resolve: { mainFields: ["module", "main"] } },
};

export default defineConfig([
  {
    ...common,
    entry: {
      "pi-extension": "src/drivers/pi/extension.ts",
      index: "src/index.ts",
      client: "src/client/index.ts",
      evals: "src/evals/index.ts",
      testing: "src/testing/index.ts",
    },
    // dist/console and the React bindings are built apart, and only when their own sources change.
    clean: ["dist/*.js", "dist/*.cjs"],
  },
  // Programs are CommonJS, which Node starts sooner and in less memory. So none may await at its top level.
  {
    ...common,
    entry: {
      cli: "src/cli/main.ts",
      server: "src/server/main.ts",
      runner: "src/runner/main.ts",
      remote: "src/environments/remote-main.ts",
      "mcp-relay": "src/runner/mcp-relay.ts",
      "scripted-agent": "src/testing/scripted-agent-main.ts",
    },
    format: "cjs",
    clean: false,
  },
]);
