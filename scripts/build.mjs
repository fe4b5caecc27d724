import { ready } from "./ready.mjs";

ready({ types: process.argv.includes("--types") });
