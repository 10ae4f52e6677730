#!/usr/bin/env bats
# slow
# The gvisor tier with an image, on the real runsc and podman.
# shellcheck disable=SC2034 # The helpers read $TIER.

load common
load asks
load network
load agents
load tiers
load image

TIER=(--tier gvisor --image "$IMAGE")

setup_file() {
    podman_setup
    image_make_glibc
}

teardown_file() { eventually no_container_is_left; }

@test "the system is the image's, and the kernel gVisor's" {
    run -0 in_tier --quiet 'cat /etc/os-release /proc/mounts'
    same "${lines[0]}" ID=test-image
    has "$output" ' / 9p '
}

@test "arguments and identity are the user's" { tier_keeps_arguments_and_identity; }
@test "only allowed hosts answer, and the key stays outside" { tier_guards_the_network; }
@test "questions are asked, and grants take effect" { tier_asks; }
@test "hidden files, hooks, host sockets and set-uid bits are guarded" { tier_guards_files; }

@test "the canary test passes in an image that has no shell and no library" {
    mkdir -p "$SCRATCH/bare/usr"
    echo nothing >"$SCRATCH/bare/usr/file"
    image_import "$SCRATCH/bare" localhost/bare:test
    TIER=(--tier gvisor --image localhost/bare:test)
    tier_passes_verify process.detached process.unshare process.clone process.privileges
}

@test "a runsc that would need the image's loader is refused" {
    mkdir "$SCRATCH/bin"
    cp /usr/bin/true "$SCRATCH/bin/runsc"
    PATH=$SCRATCH/bin:$PATH run -125 in_tier true
    has "$output" 'must be a static program'
}
