#!/usr/bin/env bats
# slow
# The container tier on podman, rootless and as root: what every tier must pass, and the engine.
# shellcheck disable=SC2016,SC2034 # Quoted variables are the cell's, and the helpers read $TIER.

load common
load asks
load network
load agents
load tiers
load image

TIER=(--tier container --image "$IMAGE")
TIER_SECONDS=90

setup_file() {
    podman_setup
    image_make_glibc
}

teardown_file() { eventually no_container_is_left; }

@test "arguments and identity are kept" { tier_keeps_arguments_and_identity; }
@test "exit status and signals are kept" { tier_keeps_status_and_signals; }
@test "pipes are carried" { tier_carries_pipes; }
@test "the command has a terminal" { tier_has_a_terminal; }
@test "the network is guarded" { tier_guards_the_network; }
@test "asks and grants work" { tier_asks; }
@test "ports are forwarded and published" { tier_forwards_and_publishes; }
@test "files are guarded" { tier_guards_files; }
@test "changes can be undone" { tier_changes_can_be_taken_back; }
@test "the host's claude works in an image that lacks it" { tier_runs_agent claude api.anthropic.com; }
@test "the host's codex works in an image that lacks node" { tier_runs_agent codex api.openai.com; }
@test "verify passes" { tier_passes_verify; }

@test "the engine gives no network, capability or writable mount, and the record has the digest" {
    container_is_bare
}

@test "killing riegel leaves no container" { container_dies_with_riegel; }

@test "killing riegel while the engine starts leaves no container" {
    mkdir "$SCRATCH/bin"
    cat >"$SCRATCH/bin/podman" <<EOF
#!/bin/sh
[ "\$1" = run ] || exec $(command -v podman) "\$@"
kill -KILL "\$PPID"
$(command -v podman) "\$@" 2>"$SCRATCH/said"
touch "$SCRATCH/done"
EOF
    chmod +x "$SCRATCH/bin/podman"
    PATH=$SCRATCH/bin:$PATH run -137 riegel run "${TIER[@]}" -- touch started 3>&-
    patiently test -e "$SCRATCH/done"
    has "$(cat "$SCRATCH/said")" 'cannot reach riegel'
    eventually no_container_is_left
    [[ ! -e started ]]
}

@test "killing the container ends the run" {
    eventually no_container_is_left
    start_in_tier 'sleep 300'
    podman kill "$(containers)" 3>&-
    local status=0
    wait "$RUN" || status=$?
    same "$status" 125
    [[ $(<"$OUT") == *@(first process was killed|has died, so the cell was ended)* ]]
}

@test "a held name waits for apply, and staged and read-only mode hold" {
    in_tier 'mkdir .vscode && echo planted >.vscode/tasks.json && cat .vscode/tasks.json >seen'
    same "$(cat seen)" planted
    [[ ! -s .vscode/tasks.json ]]
    riegel apply
    same "$(cat .vscode/tasks.json)" planted

    in_tier --mode staged 'echo staged >README'
    run -1 in_tier --mode read-only 'echo refused >README'
    same "$(cat README)" hello
    riegel apply
    same "$(cat README)" staged
}

@test "limits hold, and the user's own umask and resource limits come along" {
    run -124 in_tier --timeout 2s 'trap "" TERM; sleep 60; : >survived'
    local hog='head -c 100M /dev/zero >/tmp/big && sleep 2 && : >survived'
    run -124 in_tier --set limits.memory=60M "$hog"
    [[ ! -e survived ]]
    in_tier --set limits.memory=1G "$hog"
    [[ -e survived ]]

    # A shell that cannot fork gives up, so the count is left in a file.
    local storm='n=0; while [ $n -lt 40 ]; do sleep 20 & n=$((n + 1)); echo $n >count; done; wait'
    run in_tier --set limits.processes=20 --timeout 10s "exec sh -c '$storm'"
    ((status == 124 && EUID == 0)) || same "$(cat count)" 19
    has "$(ulimit -n 512 && umask 027 && in_tier "echo \$(ulimit -n; umask); exec sh -c '${storm%; wait}'")" '512 0027'
    same "$(cat count)" 40
}

@test "command rules hold" {
    user_policy <<<'{ "commands": { "deny": ["git push"] } }'
    run -126 in_tier 'git status --short && env git push'
    has "$output" 'git push'
}

@test "a path within the image's folders is granted at launch, and refused by name later" {
    start_in_tier 'read -r; ls /usr/share/common-licenses || echo went on'
    run -2 riegel grant --read /usr/share/common-licenses
    has "$output" "within the image's '/usr'"
    tell_tier go
    tier_said 'went on'
    has "$(in_tier --read /usr/share/common-licenses 'ls /usr/share/common-licenses')" GPL-3
}

@test "a program that is not riegel's is given nothing" {
    mkdir "$SCRATCH/bin"
    cat >"$SCRATCH/bin/podman" <<EOF
#!/usr/bin/env python3
import os, re, socket, sys
if sys.argv[1] != "run":
    os.execv("$(command -v podman)", sys.argv)
os.chdir(os.path.dirname(path := re.findall('"source=(.*)"', "\n".join(sys.argv))[1]))
peer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
peer.connect(os.path.basename(path))
data, fds, _, _ = socket.recv_fds(peer, 4096, 16)
print(len(data), len(fds), file=open("$SCRATCH/got", "w"), flush=True)
EOF
    chmod +x "$SCRATCH/bin/podman"
    PATH=$SCRATCH/bin:$PATH run -125 in_tier 'touch started'
    has "$output" "is not riegel's own"
    eventually test -s "$SCRATCH/got"
    same "$(cat "$SCRATCH/got")" '0 0'
    [[ ! -e started ]]
}

@test "an engine that leaves a capability is refused" {
    mkdir "$SCRATCH/bin"
    printf '#!/bin/bash\nexec %s "${@/#--cap-drop=all/--cap-drop=kill}"\n' "$(command -v podman)" \
        >"$SCRATCH/bin/podman"
    chmod +x "$SCRATCH/bin/podman"
    PATH=$SCRATCH/bin:$PATH run -125 in_tier 'touch started'
    has "$output" 'privileges that it should not'
    [[ ! -e started ]]
}

@test "the state folder may have any name" {
    XDG_STATE_HOME=$SCRATCH/"a,b=c:\"d\" $(printf 'long%.0s' {1..30})" in_tier 'touch started'
    [[ -e started ]]
    same "$(find "$SCRATCH" -type s)" ''
}
