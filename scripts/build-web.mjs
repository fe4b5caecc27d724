// Builds the console and the React bindings.
import { copyFileSync } from "node:fs";
import { build } from "vite";

// A test runner's NODE_ENV would bring in React's development build.
process.env.NODE_ENV = "production";

const common = { configFile: false, logLevel: "error" };
const output = { emptyOutDir: true, reportCompressedSize: false, target: ["chrome123", "firefox125", "safari18"] };

await build({
  ...common,
  root: "src/console",
  // The content security policy allows no data: URL.
  build: { ...output, outDir: "../../dist/console", assetsInlineLimit: 0 },
});
await build({
  ...common,
  build: {
    ...output,
    outDir: "dist/react",
    lib: { entry: "src/client/react/index.ts", formats: ["es"], fileName: "index" },
    rolldownOptions: {
      external: /^react(-dom)?(\/|$)/,
      transform: { define: { "process.env.NODE_ENV": '"production"' } },
    },
  },
});
copyFileSync("src/client/react/react.css", "dist/react/index.css");
