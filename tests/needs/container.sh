#!/bin/sh
# Unpacks the distribution's Docker into DIR/docker, where it starts no service and replaces no
# client: container.sh DIR
set -eu

tools=$1
[ ! -e "$tools/docker.installed" ] || exit 0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 777 "$scratch"
(cd "$scratch" && apt-get download -qq docker.io)
dpkg-deb --extract "$scratch"/docker.io_*.deb "$tools/docker"
touch "$tools/docker.installed"
