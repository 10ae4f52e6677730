#!/bin/sh
# Installs uv into DIR/uv: workspace_uv.sh DIR
set -eu

tools=$1
package=uv=0.12.21
stamp=$tools/uv.installed

[ "$(cat "$stamp" 2>/dev/null)" != "$package" ] || exit 0
if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing, so the test with uv will be skipped" >&2
    exit 0
fi

rm -rf "$tools/uv"
micromamba create --yes --quiet --prefix "$tools/uv" --channel conda-forge "$package"
chmod -R a+rX "$tools/uv"
echo "$package" >"$stamp"
