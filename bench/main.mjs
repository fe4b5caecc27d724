// Runs every benchmark in this folder, or those named: `npm run bench -- events start`.
import { readdirSync } from "node:fs";
import { cpus } from "node:os";

const all = readdirSync(new URL(".", import.meta.url))
  .map((file) => file.replace(/\.mjs$/, ""))
  .filter((name) => !["main", "support"].includes(name));
const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !all.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${all.join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const file of wanted.length > 0 ? wanted : all) {
  const { default: measure } = await import(`./${file}.mjs`);
  for (const { name, value, unit } of await measure()) {
    const shown = value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
    console.log(`${name.padEnd(68)}${shown.padStart(10)} ${unit}`);
  }
}
