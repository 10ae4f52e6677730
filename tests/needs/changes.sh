#!/bin/sh
# Installs a current git, which can keep refs in a reftable, into DIR/git: changes.sh DIR
set -eu

tools=$1
package=git=2.56.0
stamp=$tools/git.installed

[ "$(cat "$stamp" 2>/dev/null)" != "$package" ] || exit 0
if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing, so the tests with a reftable will be skipped" >&2
    exit 0
fi

rm -rf "$tools/git"
micromamba create --yes --quiet --prefix "$tools/git" --channel conda-forge "$package"
chmod -R a+rX "$tools/git"
echo "$package" >"$stamp"
