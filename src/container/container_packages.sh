#!/bin/sh
# Installs the system packages that are its arguments, with whatever manager the image has.
set -e
has() { command -v "$1" >/dev/null 2>&1; }

if has apt-get; then
  export DEBIAN_FRONTEND=noninteractive
  apt-get update
  apt-get install -y --no-install-recommends "$@"
  apt-get clean
elif has dnf; then
  dnf install -y "$@"
elif has yum; then
  # yum passes over a name that it does not know, unless it is told not to.
  yum install -y --setopt=skip_missing_names_on_install=False "$@"
elif has microdnf; then
  microdnf install -y "$@"
elif has zypper; then
  zypper --non-interactive install "$@"
elif has apk; then
  apk add --no-cache "$@"
else
  echo "the image has none of apt-get, dnf, yum, microdnf, zypper and apk" >&2
  exit 1
fi
