import { parse } from "shell-quote";

/** The simple commands in a shell line or script, each as its words, without leading assignments. */
export function simpleCommands(script: string): string[][] {
  return script
    .replaceAll("\\\n", " ")
    .split("\n")
    .flatMap((line) => {
      const commands: string[][] = [[]];
      // Parameter expansions can hold anything, and name no file that could be known here.
      for (const token of parse(line.replace(/\$\{[^}]*\}?/g, "$$VALUE"), (name) => `$${name}`)) {
        const words = commands.at(-1) as string[];
        if (typeof token === "string") {
          if (words.length > 0 || !/^\w+=/.test(token)) words.push(token);
        } else if ("pattern" in token) words.push(token.pattern);
        else if ("op" in token && /[<>]/.test(token.op)) words.push(token.op);
        else commands.push([]);
      }
      return commands.filter((words) => words.length > 0);
    });
}

/** The first program that a line looks up on PATH. Later ones may be made, or put on PATH, by earlier ones. */
export function firstProgram(line: string): string | undefined {
  const program = simpleCommands(line).find(([word]) => word !== "cd")?.[0];
  return program && /^[\w.+-]+$/.test(program) ? program : undefined;
}

/** Splits a line as a shell would, and expands nothing. Undefined if it has a pipe, a redirection or a comment. */
export function splitWords(line: string): string[] | undefined {
  const tokens = parse(line, (name) => `$${name}`);
  const words = tokens.flatMap((token) =>
    typeof token === "string" ? token : "pattern" in token ? token.pattern : [],
  );
  return words.length === tokens.length ? words : undefined;
}
