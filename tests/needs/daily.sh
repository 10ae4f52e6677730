#!/bin/sh
# Installs pnpm into DIR, and fetches the husky package for a test's own registry: daily.sh DIR
set -eu

tools=$1
pnpm=pnpm@10.18.0
husky=husky@9.1.7
stamp=$tools/daily.installed

[ "$(cat "$stamp" 2>/dev/null)" != "$pnpm $husky" ] || exit 0
npm install --global --prefix "$tools" --ignore-scripts --no-audit --no-fund --prefer-offline "$pnpm"
npm pack --silent --pack-destination "$tools" "$husky"
echo "$pnpm $husky" >"$stamp"
