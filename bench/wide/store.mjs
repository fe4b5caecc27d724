// The small store and the large one, and the means to time a command or a route on either.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { CLI, withScratch } from "../support.mjs";
import { multiply } from "./multiply.mjs";
import { Sheet } from "./sheet.mjs";

/** An output has 64 KB. A document, a deliverable and the number of comments grow with `notes`. */
const SIZES = {
  small: { issues: 10, outputs: 2, files: 5, notes: 2, trials: 1 },
  large: { issues: 10_000, outputs: 3200, files: 5000, notes: 500, trials: 10 },
};
const PEAK = fileURLToPath(new URL("peak.cjs", import.meta.url));

export const FINISH = { finish: "Done." };

/** Gives a function that times `bulldog NAME ARGS`. Its output goes to a file, which `--json` has read back. */
export function commandTimer({ root, repo, env }, sheet, suffix = "") {
  return async (name, ...args) => {
    const [file, words] = [join(root, "output"), name.split(",")[0].split(" ")];
    const output = openSync(file, "w");
    await sheet.time(name + suffix, async (entry) => {
      const options = { cwd: repo, env, stdio: ["ignore", output, "pipe", "pipe"] };
      const child = spawn(process.execPath, ["--require", PEAK, CLI, ...words, ...args], options);
      const [errors, peak, [code]] = await Promise.all([text(child.stderr), text(child.stdio[3]), once(child, "exit")]);
      // Exit code 3 is an issue that waits for a person.
      if (code !== 0 && code !== 3) throw new Error(`bulldog ${name} exited with ${code}: ${errors.slice(-2000)}`);
      entry.megabytes = peak / 1024;
    });
    closeSync(output);
    return args.at(-1) === "--json" ? JSON.parse(readFileSync(file, "utf8")) : file;
  };
}

function notesSteps(count) {
  const line = "A line of **notes**, with `code` in it.\n\n";
  const comment = (_, n) => ({ tool: "report_progress", input: { body: `${n}: ${line.repeat(20)}` } });
  return [
    ...Array.from({ length: count }, comment),
    { tool: "write_document", input: { key: "plan", title: "The plan", body: line.repeat(count * 40) } },
    { run: `head -c ${count * 20_000} /dev/urandom >data.bin` },
    { tool: "register_deliverable", input: { contentRef: "data.bin", title: "Data" } },
    { run: "rm data.bin" },
  ];
}

/** Half the issues are done and half are in review. Three more have much output, many files and many notes. */
async function fill(scratch, { issues, outputs, files, notes }, sheet, receiver) {
  const { json, agent, bulldog, home } = scratch;
  const usage = { usage: { inputTokens: 900, outputTokens: 100 } };
  await json("webhook", "add", receiver);
  for (const flag of ["--trust", "--review"]) await json("run", "Task", ...agent([[usage, FINISH]]), flag);
  await bulldog("stop");
  multiply(home, issues / 2);
  const command = commandTimer(scratch, sheet);
  await command("status, from cold");
  const run = async (kind, steps, ...flags) => {
    sheet.pids = (await scratch.pids()).filter(Boolean);
    return [kind, await command(`run, ${kind}`, kind, ...agent([[...steps, FINISH]]), ...flags, "--json")];
  };
  const write = `mkdir many; awk 'BEGIN { for (n = 0; n < ${files} * 40; n++) { f = "many/" int(n / 40) ".js"; print "let a =", n >f; if (n % 40 == 39) close(f) } }'`;
  return Object.fromEntries([
    await run("much output", [{ flood: "output", count: outputs }], "--trust"),
    await run("many files", [{ run: write }], "--check", "test -d many"),
    await run("many notes", notesSteps(notes), "--trust"),
  ]);
}

/** Calls `use` on each store, and resolves with their two sheets. `issues` has each special issue's summary by its kind. */
export async function onBothStores(use) {
  const server = createServer((request, response) => request.resume().on("end", () => response.end()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const receiver = `http://127.0.0.1:${server.address().port}`;
  const sheets = [];
  try {
    for (const size of Object.values(SIZES)) {
      const sheet = new Sheet();
      await withScratch(async (scratch) => {
        const issues = await fill(scratch, size, sheet, receiver);
        await use({ ...scratch, size, sheet, issues, receiver });
      });
      sheets.push(sheet);
    }
  } finally {
    server.close();
  }
  return sheets;
}
