_bulldog() {
  local words=() word last= lines
  # Bash splits words at : and =, and replaces only the last piece, which is $2.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    if [[ $last && ($word == [:=] || $last == [:=]) ]]; then words[${#words[@]}-1]+=$word; else words+=("$word"); fi
    last=$word
  done
  last=${words[${#words[@]}-1]}
  COMPREPLY=()
  lines=$(bulldog __complete -- "${words[@]}" 2>/dev/null) || compopt -o default 2>/dev/null
  while IFS=$'\t' read -r word _; do
    [[ -z $word ]] || COMPREPLY+=("$(printf %q "${word#"${last%"$2"}"}")")
  done <<<"$lines"
}
complete -F _bulldog bulldog
