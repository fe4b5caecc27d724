// The published Paperclip. It slows as a run grows, so these sizes, far below Bulldog's, are in its favour.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { fromConda, fromNpm, megabytesIn, orSkip, run, withStore } from "./support/install.mjs";
import { isolate } from "./support/isolate.mjs";

const VERSION = "2026.916.1";
/** The packages of the harnesses that come with it, which Bulldog's size leaves out too. */
const HARNESSES = ["@openai", "@anthropic-ai", "@cursor"];

const isAtLeast = (version, least) => version.localeCompare(least, "en", { numeric: true }) >= 0;

/** The runner daemon needs glibc 2.39. On an older system, a copy of it is pointed at conda-forge's. */
function runnerDaemon(store, modules) {
  const shipped = join(modules, "@paperclipai/server/dist/vendor/paperclip-runner/bin/paperclip-runnerd");
  const copy = join(store, "paperclip-runnerd");
  copyFileSync(shipped, copy);
  run("chmod", "+x", copy);
  if (isAtLeast(process.report.getReport().header.glibcVersionRuntime ?? "0", "2.39")) return copy;
  const libraries = join(fromConda(store, "sysroot_linux-64=2.39"), "x86_64-conda-linux-gnu/sysroot/lib64");
  const patch = ["--set-interpreter", join(libraries, "ld-linux-x86-64.so.2"), "--force-rpath", "--set-rpath"];
  run(join(fromConda(store, "patchelf"), "bin/patchelf"), ...patch, `${libraries}:/usr/lib/x86_64-linux-gnu`, copy);
  return copy;
}

export default function () {
  return withStore(`Paperclip ${VERSION}`, async (store) => {
    const hasNode = isAtLeast(process.versions.node, "24.11");
    const node = hasNode ? process.execPath : join(fromConda(store, "nodejs=24"), "bin/node");
    const modules = fromNpm(store, `paperclipai@${VERSION}`);
    const server = (name, input) => isolate(node, "paperclip-server", name, { modules, ...input });
    const runnerRows = await orSkip("Paperclip's runner", async () => {
      const binary = runnerDaemon(store, modules);
      const runner = (name, input) => isolate(node, "paperclip-runner", name, { modules, binary, ...input });
      return [
        ...(await runner("rate", { flood: "text", count: 1000 })),
        ...(await runner("rate", { flood: "tools", count: 1000 })),
        ...(await runner("delay", { count: 1000 })),
        ...(await runner("memory")),
      ];
    });
    const size = megabytesIn(modules);
    const bare = size - megabytesIn(...HARNESSES.map((name) => join(modules, name)));
    return [
      ...runnerRows,
      ...(await server("replay", { count: 1000 })),
      ...(await server("ingest", { runs: 16, count: 200 })),
      ...(await server("boot", { times: 3 })),
      { name: "installed size", value: size, unit: "MB" },
      { name: "the same without its harnesses", value: bare, unit: "MB", beside: "size" },
    ];
  });
}
