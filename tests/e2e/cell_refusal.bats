#!/usr/bin/env bats
# If a guard cannot be set up, nothing runs, and the message names the cause and the fix.
load common

# Makes a system call fail, or do nothing: with_fault CALL:error=EPERM[:when=N] COMMAND...
with_fault() {
    timeout 60 strace -f -qq -o /dev/null -e "trace=${1%%:*}" -e "inject=$1" "${@:2}"
}

is_refused() {
    run -125 with_fault "$1" riegel run --mode "${2:-live}" -- touch started
    [[ ! -e started ]]
}

@test "with a fault that does no harm, the command runs" {
    with_fault reboot:error=EPERM riegel run -- touch started
    [[ -e started ]]
}

@test "each namespace that cannot be made refuses the run, by name" {
    is_refused clone:error=EPERM:when=1
    has "$output" "user and pid namespaces"
    has "$output" hint:
    local when=0
    for name in mount network IPC UTS cgroup; do
        is_refused "unshare:error=EPERM:when=$((++when))"
        has "$output" "$name namespace"
        has "$output" hint:
    done
}

@test "each other guard that cannot start refuses the run" {
    for fault in landlock_create_ruleset:error=ENOSYS landlock_add_rule:error=EINVAL \
        landlock_restrict_self:error=EPERM seccomp:error=EINVAL capset:error=EPERM fsopen:error=EPERM \
        mount_setattr:error=EPERM move_mount:error=EPERM pivot_root:error=EPERM umount2:error=EPERM \
        close_range:error=ENOSYS; do
        is_refused "$fault" direct
        has "$output" "riegel: "
    done
    is_refused landlock_create_ruleset:error=EOPNOTSUPP
    has "$output" "lsm="
}

copy_riegel_without() {
    rm -rf "${SCRATCH:?}/bin"
    mkdir "$SCRATCH/bin"
    find /mnt/build -maxdepth 1 -type f \( -name 'riegel*' -o -name '*.so' \) ! -name "$1" \
        -exec cp -t "$SCRATCH/bin" {} +
}

@test "the probe notices a guard that silently did nothing" {
    copy_riegel_without riegel-cell
    for call in landlock_restrict_self seccomp; do
        printf '#!/bin/sh\nexec strace -D -f -qq -o /dev/null -e inject=%s:retval=0 /mnt/build/riegel-cell\n' \
            "$call" | install /dev/stdin "$SCRATCH/bin/riegel-cell"
        run -125 "$SCRATCH/bin/riegel" run --mode direct -- touch started
        has "$output" "the start-up probe could"
        [[ ! -e started ]]
    done
}

@test "a missing part of riegel refuses the run" {
    for part in riegel-cell riegel-gateway; do
        copy_riegel_without "$part"
        run -125 "$SCRATCH/bin/riegel" run -- touch started
        has "$output" "cannot find '$part'"
        [[ ! -e started ]]
    done
}

@test "a policy that cannot be read refuses the run, by name" {
    ((EUID)) || skip "root reads every file"
    echo '{}' | user_policy
    riegel run -- touch control
    local path
    for path in "$HOME/.config/riegel/policy.json" "$HOME/.config/riegel"; do
        chmod 0 "$path"
        run -125 riegel run -- touch started
        chmod 700 "$path"
        has "$output" "$HOME/.config/riegel/policy.json"
        has "$output" 'Permission denied'
    done
    [[ ! -e started ]]
}

@test "with part of /proc covered, as in Docker, the message names the option" {
    ((EUID == 0)) || skip "covering /proc takes root"
    run -125 unshare -m sh -c 'mount --bind /dev/null /proc/uptime; riegel run -- touch started'
    has "$output" systempaths=unconfined
    [[ ! -e started ]]
}

@test "under Ubuntu's restriction, doctor offers a profile for riegel alone" {
    ((EUID == 0)) || skip "imitating the setting takes root"
    run -1 unshare -m sh -c 'mount -t tmpfs tmpfs /proc/sys/kernel
        echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
        strace -f -qq -o /dev/null -e inject=fsopen:error=EACCES riegel doctor'
    has "$output" "apparmor_parser -r /etc/apparmor.d/riegel"
    lacks "$output" sysctl
    grep -q 'userns,' /mnt/build/apparmor-profile
}

@test "doctor passes here, and names each feature that is taken away" {
    run -0 riegel doctor --json
    same "$(jq -c '[.ok, ([.checks[] | select(.result == "failed")] | length)]' <<<"$output")" '[true,0]'
    for case in unshare/namespaces landlock_create_ruleset/Landlock seccomp/seccomp pivot_root/mounts; do
        run -1 with_fault "${case%/*}:error=ENOSYS" riegel doctor --json
        has "$(jq -r '.checks[] | select(.result == "failed" and .fix != []).name' <<<"$output")" "${case#*/}"
    done
    has "$(setarch --uname-2.6 riegel doctor)" "needs Linux 5.19"
}

@test "a mistyped command or option is named" {
    run -2 riegel docter
    has "$output" "did you mean 'doctor'"
    run -125 riegel run --nett x -- touch started
    has "$output" "unknown option '--nett'"
    [[ ! -e started ]]
}

@test "every command has help" {
    local commands
    commands=$(riegel --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
    has "$commands" doctor
    for command in $commands; do
        has "$(riegel "$command" --help)" "usage: riegel $command"
    done
}

@test "the programs are hardened, and the launcher loads no TLS library" {
    for program in riegel riegel-cell riegel-gateway; do
        run -0 readelf -W -l -d --dyn-syms "/mnt/build/$program"
        for mark in GNU_RELRO NOW PIE __stack_chk_fail; do
            has "$output" "$mark"
        done
    done
    lacks "$(readelf -d /mnt/build/riegel /mnt/build/riegel-cell)" libcrypto
}

@test "a filter or a Landlock domain that cannot start is named, once" {
    local case
    for case in seccomp:error=EINVAL/seccomp landlock_restrict_self:error=EPERM/Landlock; do
        is_refused "${case%/*}"
        has "$output" "${case#*/}"
        same "$(grep -c '^riegel: ' <<<"$output")" 1
    done
}

@test "under Ubuntu's restriction, a run is refused with a profile for riegel alone" {
    ((EUID == 0)) || skip "imitating the setting takes root"
    run -125 unshare -m sh -c 'mount -t tmpfs tmpfs /proc/sys/kernel
        echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
        timeout 60 strace -f -qq -o /dev/null -e inject=fsopen:error=EACCES riegel run -- touch started'
    has "$output" "apparmor_parser -r /etc/apparmor.d/riegel"
    lacks "$output" sysctl
    [[ ! -e started ]]
}
