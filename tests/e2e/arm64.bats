#!/usr/bin/env bats
# once, slow
# riegel is cross-compiled for arm64, and runs there under Debian's kernel in QEMU.
load common

ROOT=/mnt/tools/arm64

setup() {
    common_setup
    [[ -e $ROOT/installed ]] || skip "tests/needs/arm64.sh needs Debian 12"
}

make_guest() {
    local guest=$SCRATCH/guest
    meson setup "$SCRATCH/build" /mnt/source --cross-file /mnt/source/tests/arm64/cross.ini \
        --prefix /usr -Dtests=true -Dwerror=true -Doptimization=0 -Ddebug=false
    ninja -C "$SCRATCH/build" --quiet programs unit-filter
    meson install -C "$SCRATCH/build" --no-rebuild --quiet --destdir "$guest"
    mkdir -p "$guest"/{bin,lib,etc/ssl/certs}
    cp "$SCRATCH/build/unit-filter" "$guest/usr/bin"
    cp "$ROOT/bin/busybox" "$guest/bin"
    cp -a /usr/aarch64-linux-gnu/lib/{ld-linux*,lib{c,m,gcc_s,stdc++}.so.*} \
        "$ROOT"{,/usr}/lib/aarch64-linux-gnu/*.so.* "$guest/lib"
    cp /mnt/source/tests/arm64/init "$guest"
    printf 'root:x:0:0::/:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/sh\n' >"$guest/etc/passwd"
    printf 'root:x:0:\ndev:x:1000:\n' >"$guest/etc/group"
    touch "$guest"/etc/{hosts,resolv.conf,ssl/certs/ca-certificates.crt}
    (cd "$guest" && find . | cpio --quiet -o -H newc -R 0:0) >"$SCRATCH/initrd"
}

trial() { grep -a "^$1: " "$SCRATCH/console" || cat "$SCRATCH/console"; }

@test "on arm64 the filters, the broker, the gateway and the gate work" {
    make_guest
    timeout 1200 qemu-system-aarch64 -machine virt -cpu cortex-a57 -m 768 -nographic -nic none -no-reboot \
        -kernel "$ROOT"/boot/vmlinuz-* -initrd "$SCRATCH/initrd" -append 'quiet panic=-1' \
        </dev/null | tr -d '\r' | tee "$SCRATCH/console"
    has "$(trial machine)" '0 aarch64'
    has "$(trial filter)" 'filter: 0 '
    has "$(trial write)" 'write: 0 made'
    has "$(trial undo)" 'undo: 0 README'
    has "$(trial read)" 'No such file'
    has "$(trial hook)" 'Permission denied'
    has "$(trial namespace-outside)" '0 made'
    has "$(trial namespace)" 'Operation not permitted'
    has "$(trial allowed)" '0 DECOY'
    has "$(trial denied)" '403 Forbidden'
    has "$(trial gate)" '(commands.deny riegel why) status 126'
    has "$(trial toml)" '"read-only"'
}
