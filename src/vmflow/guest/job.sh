# Runs one script in a guest, apart from the connection, and records how it ends. Its argument is the job's directory.
# The variables that begin with vmflow_ are set before this text.

with_values() (
  eval "$vmflow_values"
  exec "$@" </dev/null
)

# Past 20 MB, only the end is kept.
keep() {
  dd bs=1024 count=20000 2>/dev/null
  tail -c 65536
}

work() {
  # A crash must not lose the word that the script was begun.
  sync "$1/attempt" "$1" 2>/dev/null
  if [ -n "$vmflow_unless" ] && with_values /bin/sh -ec "$vmflow_unless" >/dev/null 2>&1; then
    echo yes >"$1/skipped"
    echo 0 >"$1/ending"
  elif [ -n "$vmflow_script" ]; then
    printf '%s\n' "$vmflow_script" >"$1/script"
    with_values "$vmflow_interpreter" ${vmflow_flag:+"$vmflow_flag"} "$1/script"
    echo $? >"$1/ending"
    rm -f "$1/script"
  else
    return
  fi
  sync "$1/ending" 2>/dev/null
  mv "$1/ending" "$1/code"
}

main() {
  { work "$1" 2>&3 3>&- | keep >"$1/stdout" 3>&-; } 3>&1 | keep >"$1/stderr"
  echo yes >"$1/drained"
}
