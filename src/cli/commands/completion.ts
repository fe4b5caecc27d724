// Each shell's script hands the words so far to `bulldog __complete`. That prints a line for each candidate, with a tab
// before its description, or exits 1 where the shell should offer file names.
import type { Command } from "commander";
import { findCandidates } from "../candidates.ts";
import { type CommonOptions, inert, print } from "../output.ts";

const SCRIPTS = {
  bash: `_bulldog() {
  local words=() word last= lines
  # Bash splits words at : and =, and replaces only the last piece, which is $2.
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD}"; do
    if [[ $last && ($word == [:=] || $last == [:=]) ]]; then words[\${#words[@]}-1]+=$word; else words+=("$word"); fi
    last=$word
  done
  last=\${words[\${#words[@]}-1]}
  COMPREPLY=()
  lines=$(bulldog __complete -- "\${words[@]}" 2>/dev/null) || compopt -o default 2>/dev/null
  while IFS=$'\\t' read -r word _; do
    [[ -z $word ]] || COMPREPLY+=("$(printf %q "\${word#"\${last%"$2"}"}")")
  done <<<"$lines"
}
complete -F _bulldog bulldog`,
  zsh: `#compdef bulldog
_bulldog() {
  local -a lines
  lines=(\${(f)"$(bulldog __complete -- "\${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"}) || { compset -P '--*='; _files; return }
  lines=("\${(@)\${(@)lines//:/\\\\:}/$'\\t'/:}")
  _describe -V bulldog lines
}
if [[ $funcstack[1] == _bulldog ]]; then _bulldog "$@"; else compdef _bulldog bulldog; fi`,
  fish: `function __bulldog_complete
  set -l words (commandline -opc)
  set -l word (commandline -ct)
  bulldog __complete -- $words[2..] "$word" 2>/dev/null
  # Fish offers file names for a command that it does not know.
  or complete -C "__bulldog_file $word"
end
complete -c bulldog -f -k -a '(__bulldog_complete)'`,
};

export async function completion(shell: keyof typeof SCRIPTS, options: CommonOptions): Promise<void> {
  print(options, { shell, script: SCRIPTS[shell] }, SCRIPTS[shell]);
}

export async function complete(program: Command, words: string[]): Promise<void> {
  const candidates = await findCandidates(program, words);
  const plain = (text: string): string => inert(text).replace(/\s+/g, " ");
  const lines = candidates?.map((candidate) => `${candidate.map(plain).join("\t")}\n`);
  // A request to a server that does not answer must not keep the prompt waiting.
  process.stdout.write(lines?.join("") ?? "", () => process.exit(lines ? 0 : 1));
}
