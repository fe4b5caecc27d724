// Skills are named in the brief and read on demand, which every harness can do and no home needs rewriting for.
import { cp, readFile, realpath, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { BulldogError, toFailure } from "../../protocol/errors.ts";
import { clip } from "../../protocol/text.ts";

async function stage(source: string, target: string): Promise<string> {
  const text = new TextDecoder().decode(await readFile(join(source, "SKILL.md")));
  const filter = (path: string): boolean => basename(path) !== ".git";
  await cp(await realpath(source), target, { recursive: true, verbatimSymlinks: true, filter });
  // A link to it would lead out of the copy.
  await rm(join(target, "SKILL.md"));
  await cp(join(source, "SKILL.md"), join(target, "SKILL.md"), { dereference: true });
  // The front matter holds the name and the description, and a model reads YAML as it is.
  const about = /^---\s*\n(.*?)\n---/s.exec(text)?.[1] ?? text.trim().split("\n")[0] ?? "";
  return `${join(target, "SKILL.md")}\n${clip(about.replaceAll("\r", "").trim(), 2000)}`;
}

/** Copies the skills afresh into `folder`, and returns the words that introduce them. */
export async function stageSkills(skills: string[], folder: string): Promise<string> {
  await rm(folder, { recursive: true, force: true });
  const entries = skills.map((source, at) =>
    stage(source, join(folder, String(at + 1), basename(source))).catch((cause) => {
      const message = `The skill ${source} cannot be read: ${toFailure(cause).message}`;
      throw new BulldogError("skill_missing", message, { cause });
    }),
  );
  const intro = "You have these skills. When one fits your work, read its file first and follow it.";
  return [intro, ...(await Promise.all(entries))].join("\n\n");
}
