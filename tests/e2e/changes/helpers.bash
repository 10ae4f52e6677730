# shellcheck shell=bash
# What the tests of records, undo and apply share.

HELPERS=$BATS_TEST_DIRNAME/changes

snapshot() { python3 -IS "$HELPERS/snapshot.py" "${WS}" "$@"; }

# remember [NAME-TO-SKIP...], and later as_remembered with the same names.
remember() { snapshot "$@" >"$SCRATCH/remembered"; }
as_remembered() { snapshot "$@" | diff "$SCRATCH/remembered" - >&2; }

shuffle() { python3 -IS "$HELPERS/shuffle.py" "$@"; }

# shuffle_in_cell SEED COUNT
shuffle_in_cell() {
    riegel run -q --read "$HELPERS" -- python3 -IS "$HELPERS/shuffle.py" "$1" "$2"
}

# The id of the newest record, and a field of a run's summary.
latest() { riegel runs --json | jq -r '.[0].id'; }
field() { riegel show --json "${@:2}" | jq -rc "$1"; }
record_of() { echo "$HOME/.local/state/riegel/runs/$1"; }

# Starts a run that does the first text, waits for `resume`, and does the second. $RUN is its process.
pause_between() {
    mkdir -p "$SCRATCH/signals"
    rm -f "$SCRATCH"/signals/*
    start riegel run -q "${@:3}" --write "$SCRATCH/signals" -- bash -ec "
        $1; touch $SCRATCH/signals/paused
        until [ -e $SCRATCH/signals/go ]; do sleep 0.02; done; $2"
    RUN=$!
    eventually test -e "$SCRATCH/signals/paused"
}

resume() {
    touch "$SCRATCH/signals/go"
    wait "$RUN"
}

# killed_at CALLS N COMMAND...: kill -9 at the Nth use of one of these system calls. Fails if the
# command got to its end.
killed_at() {
    local status=0
    strace -qq -o /dev/null -e trace="$1" -e inject="$1:signal=KILL:when=$2" "${@:3}" \
        >/dev/null || status=$?
    ((status == 137))
}

commit_all() { git add -A && git commit -qm "${1:-more}"; }
