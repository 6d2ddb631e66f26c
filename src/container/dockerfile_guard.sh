#!/bin/sh
# Runs `podman build`, and ends it when nobody holds the pipe that is its first argument open.
# podman leaves a RUN step's container running if it is killed itself, so the step goes first.
# shellcheck disable=SC2094
exec 3<>"$1" 4<"$1" 3>&-
shift

# Those below a process that are the first of a container.
end_steps() {
  grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status | cut -d/ -f3 | while read -r child; do
    if [ "$(readlink "/proc/$child/ns/pid")" = "$(readlink "/proc/$$/ns/pid")" ]; then
      end_steps "$child"
    else
      kill -9 "$child"
    fi
  done
}

"$@" 4<&- &
engine=$!
(
  read -r _ <&4
  # It then fails, and tidies up. If it is busy with something else, it is ended.
  for _ in 1 2 3 4 5; do
    end_steps "$engine"
    sleep 1
  done
  kill -STOP "$engine"
  end_steps "$engine"
  kill -9 0
) >/dev/null 2>&1 &
watcher=$!
wait "$engine"
status=$?
kill "$watcher"
exit "$status"
