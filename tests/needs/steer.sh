#!/bin/sh
# Installs a real MCP server and client, at pinned versions, into DIR/mcp: steer.sh DIR
set -eu

folder=$1/mcp
packages='@modelcontextprotocol/sdk@1.32.2 @modelcontextprotocol/server-memory@2026.8.31'
packages="$packages @modelcontextprotocol/server-everything@2026.8.31"
stamp=$folder/installed

[ "$(cat "$stamp" 2>/dev/null)" != "$packages" ] || exit 0

mkdir -p "$folder"
# shellcheck disable=SC2086 # One word for each package.
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --prefer-offline $packages
chmod -R a+rX "$folder"
echo "$packages" >"$stamp"
