#!/bin/sh
# Installs Anthropic's sandbox runtime, at a pinned version, into DIR: vendor.sh DIR
set -eu

tools=$1
packages='@anthropic-ai/sandbox-runtime@0.0.78'
stamp=$tools/vendor.installed

[ "$(cat "$stamp" 2>/dev/null)" != "$packages" ] || exit 0

npm install --global --prefix "$tools" --ignore-scripts --no-audit --no-fund --prefer-offline "$packages"
echo "$packages" >"$stamp"
