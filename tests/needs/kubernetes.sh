#!/bin/sh
# Installs Kubernetes and etcd into DIR/kubernetes: kubernetes.sh DIR
set -eu

tools=$1
version=1.34.3
packages="kubernetes-server=$version kubernetes-node=$version kubernetes-client=$version etcd"
stamp=$tools/kubernetes.installed

[ "$(cat "$stamp" 2>/dev/null)" != "$packages" ] || exit 0
if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing, so the tests with Kubernetes will be skipped" >&2
    exit 0
fi

rm -rf "$tools/kubernetes"
# shellcheck disable=SC2086 # One word for each package.
micromamba create --yes --quiet --prefix "$tools/kubernetes" --channel conda-forge $packages
chmod -R a+rX "$tools/kubernetes"
echo "$packages" >"$stamp"
