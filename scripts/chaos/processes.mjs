import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

function read(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** The live processes whose command line or environment names `text`, found without Bulldog's own code. */
export function processesNaming(text) {
  if (process.platform !== "linux") {
    const lines = execFileSync("/bin/ps", ["-axEww", "-o", "pid=,command="], { encoding: "utf8" }).split("\n");
    return lines
      .filter((line) => line.includes(text))
      .map((line) => ({ pid: Number.parseInt(line, 10), command: line.replace(/^ *\d+ /, "") }));
  }
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => ({ pid: Number(pid), command: read(`/proc/${pid}/cmdline`).replaceAll("\0", " ") }))
    .filter(({ pid, command }) => command.includes(text) || read(`/proc/${pid}/environ`).includes(text));
}

/** What the server or the runner last wrote about itself: its `pid`, and the server's `url`. */
export const daemon = (home, name) => JSON.parse(read(join(home, `${name}.json`)) || "{}");

export const isDaemon = ({ command }) => /dist\/(server|runner)\.cjs/.test(command);

/** The scripted agents themselves, and not a sandbox around one. */
export const harnessesUnder = (root) =>
  processesNaming(root).filter(({ command }) => /^\S+ \S+scripted-agent\.cjs/.test(command));

/** Returns false if the process had already gone. */
export function kill(pid) {
  try {
    return process.kill(pid, "SIGKILL");
  } catch {
    return false;
  }
}
