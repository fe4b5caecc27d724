function __bulldog_complete
  set -l words (commandline -opc)
  set -l word (commandline -ct)
  bulldog __complete -- $words[2..] "$word" 2>/dev/null
  # Fish offers file names for a command that it does not know.
  or complete -C "__bulldog_file $word"
end
complete -c bulldog -f -k -a '(__bulldog_complete)'
