#!/usr/bin/env bats
# What somebody else writes while a run lasts is not lost when the run writes over it.
# shellcheck disable=SC2016 # The texts are for other shells.
load common
load changes/helpers

# beside 'CELL TEXT' 'HOST TEXT' 'CELL TEXT' runs the three in turn, without a pause.
beside() {
    rm -f "$SCRATCH"/{ready,go}
    mkfifo "$SCRATCH"/{ready,go}
    (read -r _ <"$SCRATCH/ready" && eval "$2"; echo >"$SCRATCH/go") 3>&- &
    STARTED+=("$!")
    cell "set -e; $1"$'\n'"echo; read -r; $3" <>"$SCRATCH/go" 2>"$SCRATCH/said" | cat >"$SCRATCH/ready"
    ((PIPESTATUS[0] == 0)) || { cat "$SCRATCH/said" >&2 && false; }
}

# A line "PATH CONTENT" for each version that the latest run has rescued.
rescued() {
    local path copy
    riegel log --json | jq -r 'select(.rule == "rescued") | .target, .detail' |
        while read -r path && read -r copy; do echo "${path#"$WS"/} $(xargs <"$copy")"; done
}

HARMS='echo 2 >overwritten; : >emptied; truncate -s 1 cut; rm deleted; echo 2 >new; mv new replaced
    echo 2 1<>patched; mv moved away; chmod 600 away; rm away; ln linked twin; rm linked twin'
VICTIMS='overwritten emptied cut deleted replaced patched moved linked'

every_harm_is_rescued() {
    beside "for f in $VICTIMS; do $1; done" "for f in $VICTIMS; do $2; done" "$HARMS"
    run -1 grep -r --exclude-dir=.git mine .
    same "$(rescued | sed 's/ .*mine$//' | xargs)" "${VICTIMS/moved/away}"
}

@test "an edit in place to a file that the run made survives all that the run can do to it" {
    every_harm_is_rescued 'echo 1 >$f' 'echo mine >$f'
    has "$(<"$SCRATCH/said")" "the outside version of 'overwritten' is saved as '$(record_of "$(latest)")/journal/rescued/1-overwritten'"
    has "$(<"$SCRATCH/said")" 'and 3 more'
}

@test "so does one to a file that the run changed, and undo still goes back to the launch" {
    for f in $VICTIMS; do echo old >"$f"; done
    remember
    every_harm_is_rescued 'echo 1 >$f' 'echo mine >$f'
    riegel undo
    as_remembered
}

@test "so does one to a file that the run only renamed" {
    for f in $VICTIMS; do echo old >"$f.old"; done
    every_harm_is_rescued 'mv $f.old $f' 'sleep 0.02; echo mine >$f'
}

@test "so does a file that the user renames into place" {
    every_harm_is_rescued 'echo 1 >$f' 'sleep 0.02; echo mine >.new; mv .new $f'
}

@test "so does a file that the user makes" {
    every_harm_is_rescued : 'sleep 0.02; echo mine >$f'
}

@test "without an edit from outside, the same run rescues nothing" {
    beside "for f in $VICTIMS; do echo 1 >\$f; done" "cat $VICTIMS >/dev/null" "$HARMS"
    same "$(rescued)$(<"$SCRATCH/said")" ""
}

@test "an edit is noticed with its time set back, and while either side has the file open" {
    beside 'echo 1 | tee dated theirs shared >/dev/null; exec 7>ours 8>>shared 9>>shared; exec 8>&- 9>&-' \
        'echo mine | tee dated ours shared >/dev/null; touch -d 2001-01-01 dated
        exec 7>theirs; echo mine >&7; sleep 60 </dev/null >/dev/null & echo $! >"$SCRATCH/holder"' \
        'rm dated ours theirs shared'
    kill "$(<"$SCRATCH/holder")"
    same "$(rescued | xargs)" "dated mine ours mine theirs mine shared mine"
}

@test "an edit is noticed among more files than are watched" {
    # The first come in a series; the second come from many processes.
    beside 'for n in $(seq 1500); do echo 1 >f$n; done; for n in $(seq 700); do echo 1 >g$n; (echo 1 >h$n); done' \
        'sleep 1.1; echo mine | tee f{1,700,1500} g1 h700 >/dev/null' 'rm f* g* h*'
    same "$(rescued | sort | xargs)" "f1 mine f1500 mine f700 mine g1 mine h700 mine"
}

@test "an edit in place that the run leaves alone is a conflict for undo" {
    echo old | tee changed early >/dev/null
    beside 'echo 1 | tee changed made control >/dev/null' 'echo mine | tee -a changed made early >/dev/null' 'mv early moved'
    run -1 riegel undo
    has "$output" 'changed: also changed from outside the run'
    same "$(cat changed made early | xargs)" '1 mine 1 mine old mine'
    [[ ! -e control && ! -e moved ]]
}

@test "the run's own slow, shared and indirect writes are not taken for edits" {
    mkdir "$HOME/store"
    echo old >"$HOME/store/a"
    ln "$HOME/store/a" one && ln one two && ln one three
    echo '{}' >.mcp.json
    commit_all
    run -0 cell 'set -e; exec 7>slow 8>>both 9>>both; tail -f slow >/dev/null 7>&- 8>&- 9>&- &
        python3 -c "
import mmap, os, time
unnamed = os.open(\".\", os.O_TMPFILE | os.O_WRONLY)
os.link(f\"/proc/self/fd/{unnamed}\", \"named\", src_dir_fd=0)
with open(\"mapped\", \"w+b\") as file: file.truncate(9); memory = mmap.mmap(file.fileno(), 9)
time.sleep(1.2); os.write(unnamed, b\"late\"); memory[0] = 1"
        echo late >&7; echo late >&8; exec 7>&- 8>&- 9>&-
        chmod 600 one; echo 2 >>two; rm .mcp.json; git checkout -q .mcp.json; rm .mcp.json
        git config user.name A; git config user.name B; git commit -qam more
        mv .git was-git; rm -r was-git/objects was-git/logs slow both named mapped one two three; kill $!'
    lacks "$output" outside
    same "$(rescued)" ""
}

@test "each edit is kept, but a file that both sides keep writing is copied twenty times and at its end" {
    mkfifo "$SCRATCH/go"
    # shellcheck disable=SC2094 # A FIFO.
    cell 'for n in $(seq 25); do echo run >>log; echo; read -r; done; rm log' <>"$SCRATCH/go" 2>/dev/null |
        while read -r; do echo mine >>log && echo >"$SCRATCH/go"; done
    same "$(rescued | awk '{ print (NF - 1) / 2 }' | xargs)" "$(seq 20 | xargs) 25"
}

@test "an edit that cannot be saved is not written over" {
    run ! beside 'echo 1 >f' 'echo mine >f; touch "$(record_of "$(latest)")/journal/rescued"' 'echo 2 >f'
    same "$(<f)" mine
    has "$(<"$SCRATCH/said")" "'f' was not changed, because an edit from outside the run cannot be saved"
}
