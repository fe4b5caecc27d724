// Runs every benchmark in work/, or those named: `npm run bench -- events start`. `--peers` adds those in peers/.
// Each default export returns rows of `{ name, value, unit }`. A peer's row with `beside` is compared with the row
// of Bulldog's that has that `id`.
import { appendFileSync, readdirSync, statfsSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { parseArgs } from "node:util";
import { median, timed, withScratch } from "./support.mjs";

const TMPFS = 0x01021994;

const list = (folder) =>
  readdirSync(new URL(folder, import.meta.url))
    .filter((file) => file.endsWith(".mjs"))
    .map((file) => file.replace(/\.mjs$/, ""));

const { values, positionals } = parseArgs({ options: { peers: { type: "boolean" } }, allowPositionals: true });
const all = list("work");
const unknown = positionals.find((name) => !all.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${all.join(", ")}.`);
  process.exit(2);
}

if (statfsSync(tmpdir()).type === TMPFS) {
  console.error(`${tmpdir()} is in memory, where a sync costs nothing. Set TMPDIR to a folder on a disk.`);
  process.exit(2);
}

const show = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
const ours = new Map();

function compare({ beside, value, unit }) {
  if (!ours.has(beside)) return "";
  const lead = unit.endsWith("/s") ? ours.get(beside) / value : value / ours.get(beside);
  return lead >= 1 ? `Bulldog leads ${show(lead)}×` : `the peer leads ${show(1 / lead)}×`;
}

const syncMs = await withScratch(({ root }) =>
  median(51, () => timed(() => appendFileSync(`${root}/synced`, Buffer.alloc(4096), { flush: true }))),
);
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, ${show(syncMs)} ms for a synced write`);
const files = [
  ...(positionals.length > 0 ? positionals : all).map((name) => `work/${name}`),
  ...(values.peers ? list("peers").map((name) => `peers/${name}`) : []),
];
for (const file of files) {
  const { default: measure } = await import(`./${file}.mjs`);
  for (const row of await measure()) {
    if (row.id) ours.set(row.id, row.value);
    console.log(
      `${row.name.padEnd(76)}${show(row.value).padStart(10)} ${row.unit.padEnd(12)}${compare(row)}`.trimEnd(),
    );
  }
}
