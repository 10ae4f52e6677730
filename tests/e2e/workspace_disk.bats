#!/usr/bin/env bats
# root
# What a power cut leaves of a journal. The cut is a copy of a mounted disk image.
# shellcheck disable=SC2016 # The texts are for other shells.
load common
load changes/helpers

teardown() {
    cd / || return
    umount -q "$SCRATCH/disk" || true
    common_teardown
}

plug_in() {
    mount -o loop,commit=600 "$1" "$SCRATCH/disk" || skip "no loop device"
    cd "$SCRATCH/disk/app" 2>/dev/null || true
}

# cut_after 'CELL TEXT' FILES: the run's changes reach the disk, and nothing else is asked to.
cut_after() {
    mkdir "$SCRATCH/disk"
    truncate -s 32M "$SCRATCH/before"
    mkfs.ext4 -q "$SCRATCH/before"
    plug_in "$SCRATCH/before"
    export WS=$SCRATCH/disk/app XDG_STATE_HOME=$SCRATCH/disk/state
    mkdir "$WS" && cd "$WS" || return
    for n in $(seq "$2"); do echo "old $n" >"f$n"; done
    remember
    sync -f .
    cell "$1"
    sync f1
    cp "$SCRATCH/before" "$SCRATCH/after"
    cd / && umount "$SCRATCH/disk"
    plug_in "$SCRATCH/after"
    same "$(<f1)" new
}

@test "a run that has ended can be undone after a power cut" {
    cut_after 'echo new >f1; rm f2; echo new >made' 3
    # What the run wrote need not have reached the disk, and is then not as the run left it.
    riegel undo --force
    as_remembered
}

@test "so can one that saved many files" {
    cut_after 'for f in f*; do echo new >$f; done' 100
    riegel undo
    as_remembered
}

@test "a log whose last pages never reached the disk is undone as far as it goes" {
    local log
    cell 'for n in $(seq 100); do echo new >$n-$(printf "x%.0s" {1..200}); done'
    log=$(record_of "$(latest)")/journal/log
    rm "${log%/journal/log}/changes"
    dd if=/dev/zero of="$log" bs=4096 seek=3 count=8 conv=notrunc status=none
    riegel undo
    run -2 ls 1-*
    ls 100-*
}
