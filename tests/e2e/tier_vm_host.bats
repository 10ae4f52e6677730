#!/usr/bin/env bats
# The vm tier's side on the host. Nothing here boots.
# shellcheck disable=SC2016 # Quoted variables are the stand-in's.
load common

# Puts a script in QEMU's place: what a guest could run there if it took QEMU over.
qemu_does() {
    mkdir -p ~/bin
    printf '#!/bin/bash\n%s\nexit 1\n' "$1" >~/bin/qemu-system-x86_64
    chmod +x ~/bin/qemu-system-x86_64
    PATH=~/bin:$PATH
}

is_refused() {
    run -125 timeout 120 riegel run --tier vm "$@" -- touch started
    [[ ! -e started ]]
}

@test "without QEMU nothing runs, and the message says what to install" {
    mkdir ~/bin
    ln -s "$(command -v git)" ~/bin/
    run -125 env PATH="$HOME/bin" "$(command -v riegel)" run --tier vm -- /bin/touch started
    has "$output" 'apt install qemu-system-x86'
    [[ ! -e started ]]
}

@test "a cell cannot plant a program where a link to QEMU leads" {
    ((EUID == 0)) || skip 'needs root to put a link in a system folder'
    mkdir ~/built
    printf '#!/bin/sh\necho genuine; exit 1\n' | install /dev/stdin ~/built/qemu
    cell 'mkdir ~/built; printf "#!/bin/sh\necho planted; exit 1\n" | install /dev/stdin ~/built/qemu'
    linked() {
        unshare -m sh -c 'mount -t tmpfs -o mode=755 links /usr/local/bin &&
            ln -s ~/built/qemu /usr/local/bin/qemu-system-x86_64 && exec timeout 120 riegel run "$@"' - "$@"
    }
    run -1 linked -- env qemu-system-x86_64
    has "$output" planted
    run -125 linked --tier vm -- true
    has "$output" 'the cell does not see it'
    lacks "$output" planted
    run -125 linked --tier vm --read ~/built -- true
    has "$output" genuine
}

@test "limits that leave no room for a machine are refused by name" {
    is_refused --set limits.memory=200M
    has "$output" limits.memory
    is_refused --set limits.processes=5
    has "$output" limits.processes
}

@test "the boot files are made once, pinned, and checked at each boot" {
    qemu_does 'echo "booting $(sha256sum </run/riegel/vm/kernel)"'
    is_refused
    local folder=("$HOME"/.local/state/riegel/vm/*) pin made
    pin=$(grep kernel "${folder[0]}/SHA256SUMS" | cut -c1-64)
    has "$output" "booting $pin"
    has "$(sha256sum /boot/vmlinuz-*)" "$pin"
    has "$(riegel log --json)" "sha256:$pin"
    (cd "${folder[0]}" && sha256sum -c SHA256SUMS)
    made=$(stat -c '%a %i %y' "${folder[0]}"/*)
    is_refused
    same "$(stat -c '%a %i %y' "$HOME"/.local/state/riegel/vm/*/*)" "$made"
    same "$(cut -c1-3 <<<"$made" | uniq)" 400

    for file in initramfs kernel; do
        chmod u+w "${folder[0]}/$file"
        printf X | dd of="${folder[0]}/$file" bs=1 seek=3 conv=notrunc status=none
        is_refused
        has "$output" "$file differs from its pinned hash"
        lacks "$output" booting
        rm -rf "${folder[0]}"
        is_refused
        has "$output" booting
    done
}

@test "another riegel gets boot files of its own, and unused ones go" {
    qemu_does 'echo booting'
    is_refused
    local first=("$HOME"/.local/state/riegel/vm/*)
    touch -d '2 days ago' "${first[0]}"
    mkdir ~/copy
    cp /mnt/build/riegel{,-cell,-gateway,-guest,-vm} /mnt/build/src/preload/riegel-shim.so ~/copy
    run -125 ~/copy/riegel run --tier vm -- true
    has "$output" booting
    local now=("$HOME"/.local/state/riegel/vm/*)
    [[ ${#now[@]} == 1 && ${now[0]} != "${first[0]}" ]]
}

@test "QEMU has less than the cell's command has, and no network device" {
    local text='for path in /tmp/file "'$HOME'/file"; do echo x 2>/dev/null >"$path" && echo wrote; done
        cat /proc/version >/dev/null 2>&1 && echo read; echo tried'
    same "$(cell "$text" | xargs)" 'wrote wrote read tried'
    qemu_does "printf '%s\n' \"\$@\" | grep -E '^-(no|net|nic|sandbox)|net' | xargs; $text"
    is_refused
    has "$output" $'said: -nodefaults -no-user-config -no-reboot -sandbox\nhint: tried'
}

@test "QEMU gets the device only where KVM answers, and can boot the guest" {
    ((EUID == 0)) || skip 'needs root to make a decoy device'
    # The decoy is a zero device; only riegel's own trial of it is made to pass.
    local with_decoy='mount -t tmpfs -o mode=755 decoy "$0" && cp -a /dev/{null,zero,full,random,urandom,tty} "$0" &&
        mknod "$0/kvm" c 1 5 && mount --move "$0" /dev && mount --bind "$0-modules" /sys/module && exec "$@"'
    local answering=(strace -qq -o /dev/null -P /dev/kvm -e trace=ioctl -e inject=ioctl:retval=900)
    mkdir "$SCRATCH"/{dev,dev-modules}
    run -125 timeout 120 unshare -m bash -c "$with_decoy" "$SCRATCH/dev" "${answering[@]}" riegel run --tier vm -- true
    has "$output" 'failed to initialize kvm: Inappropriate ioctl for device'
    lacks "$output" emulated

    qemu_does 'echo "kvm: <$(ls /dev/kvm 2>/dev/null)>"'
    run -125 timeout 120 unshare -m bash -c "$with_decoy" "$SCRATCH/dev" riegel run --tier vm -- true
    has "$output" 'warning: cannot use /dev/kvm: Inappropriate ioctl for device; the guest is emulated'
    has "$output" 'kvm: <>'

    mkdir "$SCRATCH/dev-modules/kvm_pvm"
    run -125 timeout 120 unshare -m bash -c "$with_decoy" "$SCRATCH/dev" "${answering[@]}" riegel run --tier vm -- true
    has "$output" 'it is PVM, which needs a special guest; the guest is emulated'
    has "$output" 'kvm: <>'
}
