#!/usr/bin/env bats
# root, slow
# Linux 6.1, where Landlock covers neither sockets nor truncation, with cgroup v2. It is emulated,
# so the tests that only add load (tagged "load") are left out.
load common

setup() {
    common_setup
    compgen -G '/boot/vmlinuz-6.1.*-amd64' >/dev/null || skip 'needs the kernel of Debian 12 for x86-64 in /boot'
    ! is_sanitized || skip 'the sanitizers are too slow under emulation'
}

# passes_in_guest [--user] FILE... runs their tests, or those whose name matches $GUEST_FILTER.
passes_in_guest() {
    local who=()
    [[ $1 != --user ]] || { who=(--user) && shift; }
    run -0 /mnt/source/tests/guest tests/isolate "${who[@]}" bats --tap --print-output-on-failure \
        --filter-tags '!load' -f "${GUEST_FILTER:-.}" "${@/#//mnt/source/tests/e2e/}"
    has "$output" 'ok 1 '
}

@test "verify finds every probe blocked on Linux 6.1" {
    run -0 /mnt/source/tests/guest tests/isolate --user bash -c 'uname -r; git init -q ~/app && cd ~/app && riegel verify'
    [[ ${lines[0]} == 6.1.* ]]
    has "$output" ' 0 open, 0 inconclusive'
}

@test "the cell's tests pass on Linux 6.1" {
    cd /mnt/source/tests/e2e
    passes_in_guest --user cell_*.bats
}

@test "the limits' tests pass with cgroup v2, for an ordinary user and for root" {
    passes_in_guest --user limits.bats
    lacks "$output" 'no control group'
    GUEST_FILTER='version 2|storm' passes_in_guest limits.bats
    lacks "$output" '# skip needs'
}
