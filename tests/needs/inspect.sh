#!/bin/sh
# Installs a current AWS CLI, which streams its uploads, into DIR/aws: inspect.sh DIR
set -eu

tools=$1
package=awscli=2.36.47
stamp=$tools/aws.installed

[ "$(cat "$stamp" 2>/dev/null)" != "$package" ] || exit 0
if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing, so the tests with the AWS CLI will be skipped" >&2
    exit 0
fi

rm -rf "$tools/aws"
micromamba create --yes --quiet --prefix "$tools/aws" --channel conda-forge "$package"
chmod -R a+rX "$tools/aws"
echo "$package" >"$stamp"
