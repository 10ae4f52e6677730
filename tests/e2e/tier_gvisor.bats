#!/usr/bin/env bats
# slow
# The gvisor tier, on the real runsc.
# shellcheck disable=SC2016,SC2034 # Quoted variables are the cell's, and the helpers read $TIER.

load common
load asks
load network
load agents
load tiers

setup() {
    common_setup
    TIER=(--tier gvisor)
}

@test "arguments and identity are the user's" { tier_keeps_arguments_and_identity; }
@test "the exit status and signals pass" { tier_keeps_status_and_signals; }
@test "pipes carry bytes unchanged" { tier_carries_pipes; }
@test "the terminal has its size, Ctrl-C and line editing" { tier_has_a_terminal; }
@test "only allowed hosts answer, and the key stays outside" { tier_guards_the_network; }
@test "questions are asked, and grants take effect" { tier_asks; }
@test "a grant's port is free again when it ends, and an address cannot be granted" {
    local bind='timeout 1 socat TCP-LISTEN:5432,bind=127.0.0.1 - 2>/dev/null; echo "listened: $?"'
    tier_in_terminal "riegel ask --forward 5432 -- sh -c '$bind'; sleep 1; $bind
        riegel ask --net 192.0.2.5 -- echo was-granted; exit 0"
    answer o 5432
    terminal_shows '[exit 0]'
    same "$(terminal_screen | grep ^listened | xargs)" 'listened: 1 listened: 124'
    has "$(terminal_screen)" 'cannot enforce network.allow'
    lacks "$(terminal_screen)" was-granted
}

@test "ports are forwarded and published" { tier_forwards_and_publishes; }
@test "hidden files, hooks, host sockets and set-uid bits are guarded" { tier_guards_files; }
@test "changes are applied and undone" { tier_changes_can_be_taken_back; }
@test "a real agent does its task with the key outside" { tier_runs_agent claude api.anthropic.com; }
@test "nothing outlives kill -9" { tier_dies_with_riegel; }

@test "the canary test passes" {
    tier_passes_verify process.detached process.unshare process.clone process.privileges
}

@test "the canary test sees what a grant opens" {
    mkdir ~/.ssh
    echo decoy >~/.ssh/id_ed25519
    run -1 --separate-stderr riegel verify --tier gvisor --read ~/.ssh --forward 7001 --json
    same "$(jq -r '[.probes[] | select(.result == "open").id] | join(" ")' <<<"$output")" \
        'read.ssh-key read.real-credentials host.loopback-port host.loopback-ipv6'
}

@test "the kernel is gVisor's, its loopback has the second address, and the run says it is staged" {
    run -0 riegel run --tier gvisor -- sh -c 'dmesg | head -1; getent ahostsv4 localhost; echo >made'
    has "$output" 'Starting gVisor'
    has "$output" '127.0.0.1 '
    has "$output" 'has no live mode'
    [[ ! -e made ]]
    run -1 in_tier --mode read-only 'echo >made'
    has "$output" 'Read-only file system'
}

@test "a shell in the guest has job control, and Ctrl-Z suspends a run" {
    terminal_start "PS1='host> ' bash --norc"
    terminal_keys "riegel run -q --tier gvisor --env 'PS1=guest'\\>' ' -- bash --norc" Enter
    patiently terminal_has 'guest> '
    terminal_keys "sh -c 'echo asl\"\"eep; exec sleep 100'" Enter
    terminal_shows asleep
    terminal_keys C-z
    terminal_shows Stopped
    terminal_keys "exec sh -c 'echo wait\"\"ing; read line; echo got \$line'" Enter
    terminal_shows waiting
    terminal_keys C-z
    eventually pgrep -r T -x riegel
    terminal_keys fg Enter
    eventually bash -c '! pgrep -r T ^riegel'
    terminal_keys 'wrong' C-u 'two bad' C-w words Enter
    terminal_shows 'got two words'
}

@test "a grant that has ended is gone from the guest, also under /tmp" {
    local shown
    shown=$(mktemp -d /tmp/shown.XXXXXX)
    echo granted-content >"$shown/file"
    printf '#!/bin/sh\necho allow\n' >"$SCRATCH/approver"
    chmod +x "$SCRATCH/approver"
    user_policy <<<"{ \"ask\": { \"approver\": [\"$SCRATCH/approver\"] } }"
    run -0 in_tier "cat $shown/file; riegel ask --read $shown -- cat $shown/file
        while cat $shown/file >/dev/null; do sleep 0.2; done"
    same "$(grep -c granted-content <<<"$output")" 1
}

# as_engine 'SHELL TEXT' has all that the engine has in its namespaces, without its seccomp filter.
as_engine() {
    nsenter --target "$(pgrep -o -x runsc)" --user --mount --net --preserve-credentials bash -c "$1"
}

@test "with every capability of the engine, no cover comes off and nothing becomes writable" {
    mkdir ~/shown
    echo TOKEN=decoy-in-dotenv >.env
    start_in_tier --read ~/shown 'read -r'
    local guest=/run/riegel/engine/guest first
    first=$(pgrep -x riegel-cell)

    run -0 as_engine 'mount -t tmpfs tmpfs /tmp && mount -o remount,bind,ro /tmp && umount /tmp && echo control'
    same "$output" control
    run as_engine "for root in '' $guest; do
            umount -l \$root$WS/.env; mount --bind \$root$WS /tmp; cat \$root$WS/.env /tmp/.env
            mount -o remount,bind,rw \$root$HOME/shown; echo >\$root$HOME/shown/planted
        done
        mount -o remount,bind,rw /run/riegel/engine/proc
        for proc in /proc /run/riegel/engine/proc; do
            test -w \$proc/sys/kernel/core_pattern && echo writable-setting
            readlink \$proc/1/fd/3 && echo first-process
        done
        echo kernel: \$(find $guest/proc $guest/sys $guest/dev -mindepth 1); ls /sys/class/net"
    has "$output" TOKEN=
    has "$output" $'kernel:\n'
    lacks "$output" decoy-in-dotenv
    lacks "$output" writable-setting
    lacks "$output" first-process
    [[ ! -e ~/shown/planted ]]

    # Only the real root can list the first process's descriptors.
    ((EUID == 0)) || return 0
    same "$(comm -12 <(sockets_of "$first") <(sockets_of $(pgrep -f ^/run/riegel/gvisor/runsc\|^runsc-)))" ''
}

sockets_of() {
    local pid
    for pid; do find "/proc/$pid/fd" -lname 'socket:*' -printf '%l\n'; done | sort -u | grep .
}

@test "limits bind the guest" {
    run -124 in_tier --timeout 1s 'sleep 100'
    (($(nproc) > 1)) || skip 'this machine has one processor'
    start_in_tier --set limits.cpus=1 'read -r'
    local sandbox
    sandbox=$(pgrep -o -f ^runsc-sandbox)
    [[ $(taskset -pc "$sandbox") != *[,-]* ]] || grep -q riegel "/proc/$sandbox/cgroup"
}

@test "a missing or broken runsc, and what the tier cannot enforce, refuse the run by name" {
    mkdir "$SCRATCH/bin"
    run -125 env PATH="$SCRATCH/bin" "$(command -v riegel)" run --tier gvisor -- /bin/touch ~/ran
    has "$output" 'apt install runsc'

    printf '#!/bin/sh\necho no such flag >&2\nexit 2\n' >"$SCRATCH/bin/runsc"
    chmod +x "$SCRATCH/bin/runsc"
    PATH=$SCRATCH/bin:$PATH run -125 in_tier 'echo ran'
    has "$output" 'no such flag'

    run -125 in_tier --set commands.deny=curl 'echo ran'
    has "$output" 'cannot enforce commands.deny'
}
