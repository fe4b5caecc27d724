// `npm start` runs the demo, and `npm start -- ARGS` any command, in the folder where npm was called.
import { ready } from "./ready.mjs";

ready();
process.chdir(process.env.INIT_CWD ?? ".");
if (process.argv.length === 2) process.argv.push("demo");
await import("../dist/cli.cjs");
