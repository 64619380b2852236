# What vmflow asks of a guest. It arrives on standard input, as `sh -s QUESTION [ARGUMENTS]`, and leaves nothing installed.
# Each answer is a line "vmflow NAME=BASE64", so that whatever a login prints does no harm.

say() { printf '\nvmflow %s=%s\n' "$1" "$(base64 | tr -d '\n')"; }
say_file() { cat "$2" 2>/dev/null | say "$1"; }

boot() {
  say_file result /run/cloud-init/result.json
  say_file status /run/cloud-init/status.json
}

log() {
  file=/var/log/cloud-init-output.log
  { tail -c 8192 $file || sudo -n tail -c 8192 $file; } 2>/dev/null | say log
}

# A home can be shared by many machines. The caller hands the identity back, since a script may change it.
find_job() {
  machine=$2
  [ "$machine" != - ] || machine=$(cat /etc/machine-id 2>/dev/null)
  dir="$HOME/.local/state/vmflow/${machine:=none}/$1"
}

is_running() {
  read -r began group 2>/dev/null <"$dir/pid" && [ "$began" = "$boot_id" ] &&
    grep -qs -e "^$group (.*) [^Z]" -e ") [^Z] [0-9]* $group " /proc/[0-9]*/stat
}

# The end of an output, from an offset on.
say_output() {
  size=$(($(wc -c 2>/dev/null <"$dir/$1" || echo 0)))
  from=$((size - $2 > $3 ? size - $3 : $2))
  echo $from | say "$1_from"
  tail -c +$((from + 1)) "$dir/$1" 2>/dev/null | head -c "$3" | say "$1"
}

# DIGEST MACHINE STDOUT_OFFSET STDERR_OFFSET MOST
job() {
  find_job "$@"
  echo "$machine" | say machine
  # In the order of a job's life, so that it is never seen as neither running nor ended.
  if is_running; then echo yes | say running; fi
  for name in attempt stopped code skipped drained; do say_file $name "$dir/$name"; done
  say_output stdout "$3" "$5"
  say_output stderr "$4" "$5"
}

# DIGEST MACHINE ATTEMPT ATTEMPT_BEFORE. It begins nothing unless the job is still as the caller has seen it.
start() {
  find_job "$@"
  before=$(cat "$dir/attempt" 2>/dev/null)
  if [ "${before:--}" != "$4" ] || { is_running && [ ! -e "$dir/code" ]; }; then return; fi
  command -v setsid >/dev/null || { echo "the guest has no setsid" >&2; exit 1; }
  (umask 077 && mkdir -p "$dir") && rm -f "$dir"/* && echo "$3" >"$dir/attempt" || exit 1
  printf '%s\n' "$program" | setsid sh -s "$dir" >/dev/null 2>&1 &
  echo "$boot_id $!" >"$dir/pid"
}

# DIGEST MACHINE
stop() {
  find_job "$@"
  if [ -e "$dir/code" ] || ! is_running; then return; fi
  echo yes >"$dir/stopped"
  # What the script has started with sudo takes no signal from its user. Each call of sudo may be slow.
  for as in "" "sudo -n"; do
    is_running || return 0
    $as sh -c "kill -s TERM -- -$group && sleep 2 && kill -s KILL -- -$group && sleep 1" 2>/dev/null
  done
}

main() {
  boot_id=$(cat /proc/sys/kernel/random/boot_id)
  "$@"
  echo "$boot_id" | say boot_id
}
