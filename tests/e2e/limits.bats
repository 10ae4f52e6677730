#!/usr/bin/env bats
# Limits on time, memory, processors and processes. Every load here ends by itself.
load common

setup() {
    common_setup
    cat >hog.py <<'END'
import time
held = []
for _ in range(30):
    held.append(b"x" * (10 << 20))
    time.sleep(0.02)
time.sleep(3)
open("survived", "w")
END
    cat >storm.py <<'END'
import os, sys, time
made = 0
try:
    while made < int(sys.argv[1]):
        if os.fork() == 0:
            time.sleep(20)
            os._exit(0)
        made += 1
except BlockingIOError:
    pass
print(made, flush=True)
time.sleep(float(sys.argv[2]))
END
}

# In tests/guest each run gets a group of its own, as from `systemd-run --scope -p Delegate=yes`.
DELEGATED=/sys/fs/cgroup/delegated
if [[ -w $DELEGATED ]]; then
    cell() {
        local scope
        scope=$(mktemp -d "$DELEGATED/scope.XXXXXX")
        in_group "$scope" riegel run "${@:1:$#-1}" -- bash -c "${*: -1}"
    }
fi

in_group() { timeout -k 2 120 sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$@"; }

# As `cell`, on a machine that offers no control group.
cell_without_cgroups() {
    local hide=()
    ((EUID)) || hide=(unshare -m sh -c 'mount -t tmpfs none /sys/fs/cgroup && exec "$@"' sh)
    timeout -k 2 120 "${hide[@]}" riegel run "${@:1:$#-1}" -- bash -c "${*: -1}"
}

means_of() { riegel log --json | jq -r "select(.target == \"$1\" and .decision == \"note\") | .detail"; }
limit_event() { riegel log --json | jq -r 'select(.decision == "limit") | .detail'; }

needs_cgroup() {
    cell --set "$1" true
    [[ ! -w $DELEGATED ]] || same "$(means_of "${1%=*}")" 'cgroup v2'
    [[ $(means_of "${1%=*}") == cgroup* ]] || skip 'no control group can be made here'
}

can_be_undone() {
    same "$(cat README)" changed
    riegel undo
    same "$(cat README)" hello
}

leaves_no_cgroup() {
    same "$(find /sys/fs/cgroup -name "riegel-$(riegel show --json | jq -r .id)*" 2>/dev/null)" ''
}

@test "at the time limit the command may clean up, and the run ends with 124 and can be undone" {
    cell --timeout 60s true
    run -124 cell --timeout 3s 'trap "echo changed >README; exit 0" TERM; sleep 60 & wait'
    same "$(limit_event)" 'the time limit (limits.time 3s) ended the run'
    can_be_undone
}

@test "a command that ignores the time limit is killed" {
    run -124 cell --timeout 2s 'trap "" TERM; sleep 60; : >survived'
    [[ ! -e survived ]]
}

@test "a memory hog is stopped by a control group" {
    needs_cgroup limits.memory=100M
    run -124 cell --set limits.memory=100M 'echo changed >README; python3 hog.py; exit 0'
    has "$(limit_event)" 'the memory limit'
    [[ ! -e survived ]]
    leaves_no_cgroup
    can_be_undone
    run -124 cell --set limits.memory=100M 'exec python3 hog.py'
    cell --set limits.memory=1G 'python3 hog.py'
    [[ -e survived ]]
}

@test "a memory hog is stopped without a control group" {
    run -124 cell_without_cgroups --set limits.memory=100M 'echo changed >README; python3 hog.py'
    has "$(limit_event)" 'the memory limit'
    [[ ! -e survived ]]
    can_be_undone
    cell_without_cgroups --set limits.memory=1G 'python3 hog.py'
    [[ -e survived ]]
}

@test "files in /tmp count as memory, and pages that processes share count once" {
    run -124 cell_without_cgroups --set limits.memory=50M 'head -c 100M /dev/zero >/tmp/big; sleep 20'
    cell_without_cgroups --set limits.memory=150M "python3 -c '
import os, time
held = b\"x\" * (50 << 20)
for _ in range(3): os.fork()
time.sleep(1)'"
}

@test "a fork storm stops at the limit" {
    ((EUID)) || needs_cgroup limits.processes=20
    same "$(cell 'python3 storm.py 60 0')" 60
    same "$(cell --set limits.processes=20 'echo changed >README; ulimit -u 100; exec python3 storm.py 60 0' \
        2>/dev/null)" 19
    leaves_no_cgroup
    can_be_undone
}

@test "without a control group, root's fork storm ends the run" {
    ((EUID == 0)) || skip 'an ordinary user has RLIMIT_NPROC'
    cell_without_cgroups --set limits.processes=100 'python3 storm.py 60 0.5'
    run -124 cell_without_cgroups --set limits.processes=20 'echo changed >README; python3 storm.py 60 20'
    has "$(limit_event)" 'the process limit'
    can_be_undone
}

@test "every run has a limit on processes" {
    (($(cell 'ulimit -Hu') <= 4097))
}

@test "a control group rations processor time" {
    needs_cgroup limits.cpus=0.1
    share=$(cell --set limits.cpus=0.1 "python3 -Sc '
import time
start, used = time.monotonic(), time.process_time()
while time.monotonic() < start + 1.5: pass
print(int((time.process_time() - used) / (time.monotonic() - start) * 100))'")
    ((share <= 20))
    leaves_no_cgroup
}

@test "without a control group the cell gets fewer processors" {
    (($(nproc) > 1)) || skip 'this machine has one processor'
    same "$(cell_without_cgroups nproc)" "$(nproc)"
    same "$(cell_without_cgroups --set limits.cpus=1 nproc)" 1
}

@test "a version 2 group holds three limits at once, and is left as it was found" {
    [[ -w $DELEGATED ]] || skip 'needs the cgroup v2 tree of tests/guest'
    local scope limits=(--set limits.memory=200M --set limits.cpus=1.5 --set limits.processes=30)
    scope=$(mktemp -d "$DELEGATED/scope.XXXXXX")
    start in_group "$scope" riegel run "${limits[@]}" -- sh -c 'touch begun; until test -e end; do sleep 1; done'
    eventually test -e begun
    same "$(cat "$scope"/riegel-*[^r]/{memory,cpu,pids}.max | xargs)" '209715200 150000 100000 30'
    touch end
    wait $!
    same "$(find "$scope" -mindepth 1 -type d)$(cat "$scope/cgroup.subtree_control")" ''
}

@test "a version 2 group is left alone if it has other processes, and used if it passes controllers on" {
    [[ -w $DELEGATED ]] || skip 'needs the cgroup v2 tree of tests/guest'
    riegel run --set limits.memory=200M -- true
    has "$(means_of limits.memory)" measured
    if ((EUID == 0)); then
        in_group /sys/fs/cgroup riegel run --set limits.memory=200M -- true
        same "$(means_of limits.memory)" 'cgroup v2'
        leaves_no_cgroup
    fi
}
