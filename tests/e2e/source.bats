#!/usr/bin/env bats
# once
# The docs that describe the source are true to it.

load common

copy_source() {
    cp -r /mnt/source/src /mnt/source/docs "$SCRATCH"
}

@test "includes point only down the table of layers" {
    run -0 /mnt/source/tests/source_map layers
    copy_source
    echo '#include "run/run.h"' >>"$SCRATCH/src/base/buf.c"
    run -1 /mnt/source/tests/source_map layers "$SCRATCH"
    has "$output" "src/base/buf.c includes from run"
}

@test "the reviewer's map names real files, and their size" {
    run -0 /mnt/source/tests/source_map review
    copy_source
    rm -r "$SCRATCH/src/trap"
    run -1 /mnt/source/tests/source_map review "$SCRATCH"
    has "$output" "matches no source"
}
