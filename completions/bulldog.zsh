#compdef bulldog
_bulldog() {
  local -a lines
  lines=(${(f)"$(bulldog __complete -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"}) || { compset -P '--*='; _files; return }
  lines=("${(@)${(@)lines//:/\\:}/$'\t'/:}")
  _describe -V bulldog lines
}
if [[ $funcstack[1] == _bulldog ]]; then _bulldog "$@"; else compdef _bulldog bulldog; fi
