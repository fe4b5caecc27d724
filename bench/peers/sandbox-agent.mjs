// Rivet's sandbox-agent, which keeps nothing on disk. Its native program is run without npm's Node wrapper.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { fromNpm, megabytesIn, withStore } from "./support/install.mjs";
import { isolate } from "./support/isolate.mjs";

const VERSION = "0.4.2";

export default function () {
  return withStore(`sandbox-agent ${VERSION}`, async (store) => {
    const modules = fromNpm(store, `@sandbox-agent/cli@${VERSION}`);
    const binary = join(modules, `@sandbox-agent/cli-${process.platform}-${process.arch}/bin/sandbox-agent`);
    chmodSync(binary, 0o755);
    const measure = (name, input) => isolate(process.execPath, "sandbox-agent", name, { binary, ...input });
    return [
      ...(await measure("rate", { flood: "text", count: 100_000 })),
      ...(await measure("rate", { flood: "tools", count: 10_000 })),
      ...(await measure("delay", { count: 1000 })),
      ...(await measure("boot")),
      { name: "installed size, without harnesses", value: megabytesIn(modules), unit: "MB", beside: "size" },
    ];
  });
}
