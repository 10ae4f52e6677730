#!/usr/bin/env bats
# slow
# Each system call of the set-up fails in turn: the command never runs with a guard missing.
load common

setup() {
    common_setup
    ! is_sanitized || skip "a sanitizer's runtime aborts when its own calls fail"
    ((EUID)) || install -D -m 600 <(echo DECOY) /etc/decoy/key
}

sweep() { python3 /mnt/source/tests/faults/sweep.py "$SCRATCH/sweep" "$@"; }

# Root's launch has twice the calls, most of them a search of /etc, so it tries every fifth.
holds_through_faults_in() {
    run -0 sweep "$1" "${FAULT_ERRNO:-ENOMEM}" 1 "${FAULT_STEP:-$((EUID ? 1 : 5))}"
    lacks "$output" FAULT
    has "$output" ' refused'
    lacks "$output" ' 0 refused, 0 ran'
}

@test "without a cell, the witness finds every guard missing" {
    run -0 sweep control
    same "$(grep -c ^read <<<"$output") $(grep -c '^write /' <<<"$output") ${#lines[@]}" "$((EUID ? 14 : 15)) 14 $((EUID ? 49 : 50))"
}

@test "a fault in the supervisor" { holds_through_faults_in supervisor; }
@test "a fault in the first process" { holds_through_faults_in first; }
@test "a fault in the command's process" { holds_through_faults_in command; }
@test "a fault in the gateway" { holds_through_faults_in gateway; }
