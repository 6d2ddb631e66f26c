#!/bin/sh
# Runs the command whose changes become one layer of a dependency image. It lends the command the
# yum mirror, and then lists in `leaks` each changed file that holds a line of private/secrets.
session=/.kernelwheel
repos=/etc/yum.repos.d
lent=$session/private/repos

# A distribution's own files name a list of mirrors, and in a comment the server that they copy.
lend_yum_mirror() {
  mkdir "$lent"
  mirror=$(printf '%s\n' "$YUM_MIRROR" | sed 's/[&|\\]/\\&/g')
  for file in "$repos"/*.repo; do
    if grep -qs '^mirrorlist *=' "$file" && grep -q '^# *baseurl *=' "$file"; then
      cp -p "$file" "$lent" &&
        sed -i -e '/^mirrorlist *=/d' -e "s|^# *baseurl *= *[a-z]*://[^/]*|baseurl=$mirror|" "$file" ||
        exit 1
    fi
  done
}

# The command may have changed other lines, such as `enabled`, so only the mirror's are put back.
take_back_yum_mirror() {
  for original in "$lent"/*.repo; do
    file=$repos/${original##*/}
    if [ ! -f "$original" ] || [ ! -f "$file" ]; then continue; fi
    awk '/^\[/ { section = $0 }
      NR == FNR { if (/^(mirrorlist|# *baseurl) *=/) lines[section] = lines[section] $0 "\n"; next }
      /^baseurl *=/ && index($0, ENVIRON["YUM_MIRROR"]) { printf "%s", lines[section]; next }
      { print }' "$original" "$file" >"$lent/new" && cat "$lent/new" >"$file" || exit 1
  done
}

# File times come from a coarse clock, which must be past the mark before anything changes.
mark_time() {
  : >"$mark"
  while : >"$mark.later" && [ -z "$(find "$mark.later" -newer "$mark")" ]; do
    command -v find >/dev/null || exit 1
  done
}

mark=/.kernelwheel-mark
[ ! -s "$session/private/secrets" ] || mark_time
[ -z "$YUM_MIRROR" ] || lend_yum_mirror
"$@" || exit
take_back_yum_mirror
# These record the URLs that were used, with their passwords.
rm -rf /var/cache/dnf/* /var/cache/yum/* /var/cache/libdnf5/* /var/log/dnf*.log /var/log/yum.log

if [ -s "$session/private/secrets" ]; then
  # grep exits with 1 where it finds nothing, which is no failure of the search.
  # shellcheck disable=SC2016
  LC_ALL=C find / -xdev -type f -cnewer "$mark" \
    -exec /bin/sh -c 'grep -lF -f "$0" "$@"; [ $? -le 1 ]' "$session/private/secrets" {} + \
    >"$session/leaks" || exit 1
  rm -f "$mark" "$mark.later"
fi
