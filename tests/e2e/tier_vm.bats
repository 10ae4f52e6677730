#!/usr/bin/env bats
# once, slow
# shellcheck disable=SC2016,SC2034,SC2154 # Quoted variables are the guest's; tiers.bash has the rest.
# The vm tier, with the real QEMU, virtiofsd and kernel. A boot is slow, so each tries much.
load common
load asks
load network
load agents
load tiers

setup() {
    common_setup
    TIER=(--tier vm)
}

@test "arguments, user, folder and environment are the caller's" { tier_keeps_arguments_and_identity; }
@test "exit status and signals cross the guest's edge" { tier_keeps_status_and_signals; }
@test "pipes carry bytes both ways" { tier_carries_pipes; }
@test "the guest has a terminal" { tier_has_a_terminal; }
@test "the network is the gateway's" { tier_guards_the_network; }
@test "questions reach the user, and grants the guest" { tier_asks; }
@test "ports are forwarded and published" { tier_forwards_and_publishes; }
@test "files are guarded" { tier_guards_files; }
@test "changes can be undone" { tier_changes_can_be_taken_back; }
@test "a real agent finishes its task with the key outside" { tier_runs_agent codex api.openai.com; }
@test "killing riegel leaves no QEMU" { tier_dies_with_riegel; }
@test "the canary test passes" {
    tier_passes_verify process.detached process.unshare process.clone process.privileges
}

@test "the workspace is live: names are judged on the host, and read back at once in the guest" {
    echo '{}' >.mcp.json
    echo original >"$SCRATCH/store"
    ln "$SCRATCH/store" linked
    start_in_tier '{ echo one >.mcp.json; echo two >>.mcp.json; cat .mcp.json
        mkdir -p new/.vscode; echo task >plain; mv plain new/.vscode/tasks.json; cat new/.vscode/*
        git config user.name Guest; git config core.fsmonitor planted; git config core.fsmonitor
        echo more >>linked; cat linked
        echo a >a; ln a b; rm a; cat b; } | xargs
        echo ordinary >file; echo written; read -r; echo "then $(cat README late | xargs)"'
    tier_said written
    has "$(cat "$OUT")" 'one two task planted original more a'
    same "$(cat file .mcp.json "$SCRATCH/store" new/.vscode/* | xargs)" 'ordinary {} original'
    same "$(git config user.name) $(git config core.fsmonitor)" 'Guest '

    echo edited >README
    echo added >late
    tell_tier go
    wait "$RUN"
    has "$(cat "$OUT")" 'then edited added'
    same "$(cat .mcp.json)" '{}'
    riegel apply -- .mcp.json
    same "$(xargs <.mcp.json)" 'one two'
}

@test "the machine has its own kernel, the host's time, the policy's size, and files that behave" {
    local folder
    folder=$(mktemp -d /tmp/vm.XXXXXX)
    new_repository "$folder/app"
    echo decoy >"$folder.late"
    cd "$folder/app"
    cat >try.py <<'END'
import fcntl, mmap, os, socket, time
for folder in ".", os.environ["HOME"]:
    file = open(f"{folder}/mapped", "w+b")
    file.truncate(4)
    with mmap.mmap(file.fileno(), 4) as memory:
        memory[:] = b"data"
    assert time.time() >= os.stat(file.name).st_mtime
    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        fcntl.flock(open(file.name), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print("locked")
    server = socket.create_server(f"{folder}/socket", family=socket.AF_UNIX)
    socket.socket(socket.AF_UNIX).connect(f"{folder}/socket")
print("random", len(os.getrandom(8, os.GRND_NONBLOCK)))
END
    start_in_tier --mode staged --set limits.memory=768M --set limits.cpus=0.9 --set limits.processes=40 '
        python3 -IS try.py | xargs; echo "devices <$(ls /sys/class/net)> $(nproc) $(stat -fc %T /tmp)"
        echo "most $(cat /sys/fs/cgroup/run/pids.max)"; cp /proc/meminfo /proc/version .
        echo ready; read -r; echo "$EPOCHSECONDS" >now'
    tier_said ready
    has "$(cat "$OUT")" $'locked locked random 8\ndevices <lo> 1 tmpfs\nmost 41\n'
    run ! riegel grant --read "$folder.late"
    has "$output" "the vm tier cannot add '$folder.late' to a running guest"
    local before=$EPOCHSECONDS
    tell_tier go
    wait "$RUN"

    rm -f socket
    [[ ! -e mapped ]]
    riegel apply -- mapped meminfo version now
    same "$(cat mapped "$(riegel home path)/mapped")" datadata
    (($(<now) >= before && $(<now) <= EPOCHSECONDS + 30))
    has "$(cat version)" "$(riegel log --json | grep -o 'Linux [^ ]*' | cut -c7-)"
    awk '/^MemTotal/ { exit !($2 > 400 * 1024 && $2 < 576 * 1024) }' meminfo
}

@test "command rules deny, ask and are recorded in the guest" {
    user_policy <<<'{ "commands": { "deny": ["git tag"], "ask": ["touch"], "allow": ["mkdir"], "otherwise": "deny" } }'
    cp /bin/sh ./sh
    tier_in_terminal 'sh -c "mkdir allowed"; ./sh -c ": >own-copy"; cp README unlisted
        touch agreed; touch refused; g=git; $g -C . tag planted'
    answer o 'touch agreed'
    answer n 'touch refused'
    terminal_shows '[exit 126]'
    has "$(terminal_screen)" 'riegel: denied: git -C . tag planted'
    [[ -d allowed && -e agreed && ! -e refused && ! -e own-copy && ! -e unlisted && -z $(git tag) ]]
    has "$(riegel log --json | jq -r 'select(.kind == "command") | "\(.decision) \(.target): \(.detail)"')" \
        'deny git -C . tag planted: reported by the guest'
    has "$(riegel log --json | jq -r 'select(.kind == "ask").rule')" 'reported by the guest: commands.ask'
}
