#!/bin/sh
# The first process of every container. It runs the command that private/command sets, and ends it,
# and with it the container, as soon as nobody outside holds the pipe `lifeline` open.
session=/.kernelwheel

# Opening a pipe waits for a writer, so be one for a moment.
# shellcheck disable=SC2094
exec 3<>"$session/lifeline" 4<"$session/lifeline" 3>&-
# shellcheck source=/dev/null
. "$session/private/command"
: >"$session/started"

# In the foreground, as a shell's background jobs ignore SIGINT.
/bin/sh -c '( (read -r _ <&4; kill -9 $$) >/dev/null 2>&1 & ); exec "$@" 4<&-' sh "$@"
status=$?
rm -rf "$session/private"
exit "$status"
