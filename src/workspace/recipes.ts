/** The lines that a makefile or justfile runs for some goals, or for its first. An unknown goal could run any line. */
export function recipeLines(makefile: string, goals: string[]): string[] {
  const source = makefile.replaceAll("\r", "").replaceAll("\\\n", " ");
  const values = new Map([["MAKE", "make"]]);
  const expand = (text: string): string =>
    text.replace(/\$[({](\w+)[)}]/g, (_, name) => values.get(name) ?? `$${name}`).slice(0, 10_000);
  const words = (text: string): string[] => expand(text).match(/[^\s|@]+/g) ?? [];
  const rules: { targets: string[]; needs: string[]; lines: string[] }[] = [];
  for (const line of source.split("\n")) {
    const [, name, adds, value = ""] = /^(?:export )?([\w.]+)\s*(?:(\+)|[:?]*)=\s*(.*)/.exec(line) ?? [];
    const [, targets, needs = "", inline = ""] = /^([^\s#:][^:]*):+([^;#]*);?(.*)/.exec(line) ?? [];
    if (name) values.set(name, `${adds ? `${values.get(name) ?? ""} ` : ""}${expand(value)}`);
    else if (targets) rules.push({ targets: words(targets), needs: words(needs), lines: [inline] });
    else if (/^\s/.test(line)) rules.at(-1)?.lines.push(line.replace(/^\s+[@+-]*/, ""));
  }
  const known = rules.flatMap(({ targets }) => targets);
  const first = values.get(".DEFAULT_GOAL")?.trim() ?? known.find((target) => !target.startsWith(".")) ?? "";
  const asked = goals.length > 0 ? goals : [first];
  const reached = new Set(asked.every((goal) => known.includes(goal)) ? asked : known);
  // Which files a pattern or a computed name stands for is known only to make.
  for (const target of known) if (/[%$]/.test(target)) reached.add(target);
  const lines: string[] = [];
  for (const goal of reached) {
    for (const rule of rules.filter(({ targets }) => targets.includes(goal))) {
      lines.push(...rule.lines.map(expand));
      for (const need of rule.needs) reached.add(need);
    }
  }
  return lines;
}
