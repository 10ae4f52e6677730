#!/bin/sh
# Unpacks arm64 libraries, a shell and a kernel into DIR/arm64, without installing them: arm64.sh DIR
set -eu

root=$1/arm64
# The C and C++ libraries come with the cross compiler.
packages='busybox-static libevent-dev libevent-core-2.1-7 libevent-openssl-2.1-7 libevent-2.1-7
libjansson-dev libjansson4 libmd-dev libmd0 libnghttp2-dev libnghttp2-14 libssl-dev libssl3
libtomlplusplus-dev libzstd-dev libzstd1 zlib1g-dev zlib1g libcmocka-dev libcmocka0'

[ "$(cat "$root/installed" 2>/dev/null)" != "$packages" ] || exit 0
if ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
    echo "this is not Debian 12, so the arm64 tests will be skipped" >&2
    exit 0
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$scratch"
mkdir -p lists/partial
touch status
# apt with a state of its own, so that this machine gains no foreign architecture.
foreign() {
    tool=$1
    shift
    "$tool" -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root \
        -o Dir::State::Lists="$scratch/lists" -o Dir::State::Status="$scratch/status" \
        -o Dir::Cache="$scratch" -qq "$@"
}
foreign apt-get update || true # Another source may lack arm64; what is missing fails below.
kernel=$(foreign apt-cache depends linux-image-cloud-arm64 | sed -n 's/.*Depends: //p')
# shellcheck disable=SC2086 # One word for each package.
foreign apt-get download $packages "$kernel"

rm -rf "$root"
for package in *.deb; do
    dpkg-deb --extract "$package" "$root"
done
find "$root" -type l -lname '/*' | while read -r link; do
    ln -sfr "$root$(readlink "$link")" "$link"
done
chmod -R a+rX "$root"
echo "$packages" >"$root/installed"
