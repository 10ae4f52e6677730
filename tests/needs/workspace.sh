#!/bin/sh
# Fills an npm cache in DIR/npm-project, from which tests install without a network: workspace.sh DIR
set -eu

project=$1/npm-project
packages='eslint@8.57.0 express@4.19.2 husky@9.1.7 lodash@4.17.21 typescript@5.4.5'

[ "$(cat "$project/installed" 2>/dev/null)" != "$packages" ] || exit 0
rm -rf "$project"
mkdir -p "$project"
cd "$project"
echo '{ "name": "app", "private": true }' >package.json
# shellcheck disable=SC2086 # One word for each package.
npm install --cache "$project/cache" --save-exact --ignore-scripts --no-audit --no-fund \
    --omit-lockfile-registry-resolved=false $packages
rm -rf node_modules cache/_logs
chmod -R a+rX "$project"
echo "$packages" >installed
