#!/bin/sh
# Installs the three real agents, at pinned versions, into DIR: agents.sh DIR
set -eu

tools=$1
packages='@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @github/copilot@1.0.102'
stamp=$tools/agents.installed

[ "$(cat "$stamp" 2>/dev/null)" != "$packages" ] || exit 0

# shellcheck disable=SC2086 # One word for each package.
npm install --global --prefix "$tools" --ignore-scripts --no-audit --no-fund --prefer-offline $packages
# The one install script that is needed: it links Claude Code's program into place.
node "$tools/lib/node_modules/@anthropic-ai/claude-code/install.cjs"

# Each must start. Copilot unpacks 235 MB as it does so, which the tests then share.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for agent in claude codex copilot; do
    unshare --net --pid --mount --fork --mount-proc env -i PATH="$PATH" HOME="$scratch" \
        COPILOT_PKG_CACHE_HOME="$tools/copilot-cache" "$tools/bin/$agent" --version
done
chmod -R a+rX "$tools/copilot-cache"
echo "$packages" >"$stamp"
