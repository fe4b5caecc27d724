// Loaded before a command, to report its peak memory in kilobytes on a pipe of its own. Node's own figure would
// include the memory of the process that forked it.
const { readFileSync, writeSync } = require("node:fs");

process.on("exit", () => writeSync(3, /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]));
