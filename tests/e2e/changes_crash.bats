#!/usr/bin/env bats
# once
# kill -9 and a full disk, in a run, an undo and an apply.

load common
load changes/helpers

has_journal() { [[ -n $(find "$HOME"/.local/state/riegel/runs -newer "$SCRATCH/remembered" -name log) ]]; }

@test "a run that is killed at any point can be undone" {
    RANDOM=1
    for seed in ${SEEDS:-1 2 3 4 5 6}; do
        echo "seed $seed"
        WS=$HOME/tree$seed
        mkdir "$WS" && cd "$WS"
        shuffle "start$seed" 250 no-links
        remember
        start riegel run --read "$HELPERS" -- python3 -IS "$HELPERS/shuffle.py" "$seed" 0
        eventually has_journal
        sleep "0.0$((RANDOM % 6))"
        kill -9 $!
        wait $! || true
        same "$(field .state)" killed
        run -0 riegel undo
        as_remembered
    done
}

@test "an undo straight after a crash takes back what the dying cell still wrote" {
    remember
    for _ in {1..20}; do
        start riegel run -q -- bash -c 'exec 3>busy 2>/dev/null; while echo x >&3; do : >other; done'
        eventually test -s busy
        kill -9 $!
        wait $! || true
        run -0 riegel undo
        as_remembered
    done
}

@test "after a crash, the run's last writes are undone and the user's later ones are conflicts" {
    echo old >slow
    pause_between 'echo agent >README; exec 3>slow; sleep 1; echo agent >&3' true
    kill -9 "$RUN"
    wait "$RUN" || true
    sleep 1.5
    echo user >README
    run -1 riegel undo
    has "$output" 'conflict  README'
    same "$(cat README slow)" $'user\nold'
}

@test "an undo that is killed at any point is finished by the next" {
    mkdir -p dir/sub swap && echo 1 >dir/sub/a && echo 2 >swap/b && echo 3 >file && echo 4 >gone
    git branch packed && git pack-refs --all
    remember .git
    RANDOM=2
    for calls in renameat,renameat2 unlinkat openat2 mkdirat,chmod utimensat write,copy_file_range; do
        for ((n = 1; ; n += 1 + ${STRIDE:-16} * (n + RANDOM % n) / 6)); do
            echo "$calls $n"
            cell 'mv dir moved; mv file t; mv swap file; mv t swap; rm gone; echo 5 >>README; chmod 500 moved
                  git branch -qD packed; git branch new; git commit -qm agent README'
            id=$(latest)
            killed_at "$calls" $n riegel undo "$id" || n=0
            riegel undo "$id"
            as_remembered .git
            same "$(git branch --format='%(refname:short) %(subject)' | xargs)" 'main first packed first'
            same "$(git diff HEAD; find .git -name '*.lock' -o -name '.riegel-*')" ''
            ((n)) || break
        done
    done
    git fsck
}

@test "an apply that is killed at any point is finished by the next" {
    RANDOM=3
    for calls in renameat,renameat2 unlinkat write,copy_file_range; do
        for ((n = 1; ; n += 1 + ${STRIDE:-16} * (n + RANDOM % n) / 6)); do
            echo "$calls $n"
            new_repository "$HOME/$calls$n" && cd "$HOME/$calls$n"
            mkdir dir && touch dir/a file && seq 9 >both && commit_all
            cell -q 'echo {} >.mcp.json'
            cell -q --mode staged 'rm -r dir file; mkdir file; echo x | tee dir file/x; sed -i 1d both
                                git add -A; git commit -qm agent'
            sed -i '$d' both
            killed_at "$calls" $n riegel apply || n=0
            riegel apply
            same "$(cat .mcp.json dir file/x both | xargs)" '{} x x 2 3 4 5 6 7 8'
            same "$(git log -1 --format=%s && git status --porcelain)" $'agent\n M both\n?? .mcp.json'
            same "$(riegel apply; find . -name '*.lock' -o -name '.riegel-*')" 'Nothing to apply.'
            ((n)) || break
        done
    done
}

# Runs a function of this file with the state folder on a file system of its own, of this size.
with_small_state() {
    mkdir "$SCRATCH/state"
    export SCRATCH XDG_STATE_HOME=$SCRATCH/state
    local as_user=()
    ((EUID == 0)) || as_user=(--map-current-user --keep-caps)
    unshare "${as_user[@]}" --mount bash -ec "mount -t tmpfs -o size=$1,mode=700 tmpfs $SCRATCH/state
        exec setpriv --ambient-caps -all bash -ec \"\$0\"" "$(declare -f "$2" has same cell); $2"
}

@test "with the state on another file system, deleted files are copied and come back" {
    mkdir dir && echo 1 >dir/a && echo 2 >b
    remember
    # shellcheck disable=SC2317
    steps() { cell 'rm -r dir; mv b README' && [[ ! -e dir ]] && riegel undo; }
    with_small_state 20m steps
    as_remembered
}

@test "with the state full, nothing changes unjournaled and the error says why" {
    head -c 5M /dev/urandom >big
    cp big "$SCRATCH/big"
    steps() {
        output=$(cell 'rm big; echo x >big; touch small; mv small big; echo fits >README' 2>&1)
        has "$output" 'No space left on device'
        has "$output" 'journal'
        cmp big "$SCRATCH/big"
        riegel undo
        cat /dev/zero >"$SCRATCH/state/filler" || true
        output=$(cell 'touch started' 2>&1) && exit 1
        has "$output" 'No space left on device'
    }
    with_small_state 3m steps
    same "$(echo * && cat README)" $'README big\nhello'
}

@test "a list of changes that a power cut left empty is worked out again" {
    cell 'echo more >>README'
    : >"$(record_of "$(latest)")/changes"
    riegel undo
    same "$(<README)" hello
}
