#!/usr/bin/env bats
# root, slow
# The container tier on a Docker daemon of the test's own, which has no bridge and no firewall rules.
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
    ENGINE_DIR=$(mktemp -d /var/tmp/engine.XXXXXX)
    chmod 755 "$ENGINE_DIR"
    export ENGINE=docker ENGINE_DIR DOCKER_HOST=unix://$ENGINE_DIR/socket
    export PATH=/mnt/tools/docker/usr/bin:/mnt/tools/docker/usr/sbin:$PATH
    mount --bind /dev/null "$(command -v podman)"
    mount -t tmpfs tmpfs /opt # containerd makes a folder there
    dockerd --host "$DOCKER_HOST" --group dev --data-root "$ENGINE_DIR/data" --bridge none \
        --iptables=false --ip-forward=false --ip-masq=false >"$ENGINE_DIR/log" 2>&1 3>&- &
    export DAEMON=$!
    patiently test -S "$ENGINE_DIR/socket"
    docker version >/dev/null || { cat "$ENGINE_DIR/log" >&2 && false; }
    image_make_glibc
}

teardown_file() {
    [[ -z ${DAEMON-} ]] || { kill "$DAEMON" && patiently is_over "$DAEMON"; }
}

@test "arguments and identity are kept" { tier_keeps_arguments_and_identity; }
@test "the command has a terminal" { tier_has_a_terminal; }
@test "the network is guarded" { tier_guards_the_network; }
@test "asks and grants work" { tier_asks; }
@test "files are guarded" { tier_guards_files; }
@test "changes can be undone" { tier_changes_can_be_taken_back; }
@test "claude works" { tier_runs_agent claude api.anthropic.com; }
@test "the engine gives no network, capability or writable mount" { container_is_bare; }
@test "killing riegel leaves no container" { container_dies_with_riegel; }

@test "a missing image is not pulled, and doctor names the engine" {
    run -125 riegel run --tier container --image localhost/missing -- true
    has "$output" 'docker pull localhost/missing'
    has "$(riegel doctor)" 'tier container: docker '
}

@test "an ordinary user of root's daemon stays that user, whatever the image says" {
    busybox_root "$SCRATCH/root"
    mkdir "$SCRATCH/root/data"
    echo from-image >"$SCRATCH/root/data/file"
    echo 'dev:x:4242:4242::/:/bin/sh' >"$SCRATCH/root/etc/passwd"
    echo 'disk:x:6:dev' >"$SCRATCH/root/etc/group"
    image_import "$SCRATCH/root" localhost/grasping 'USER root' 'VOLUME /data' 'ENTRYPOINT ["false"]'
    chown -R dev: "$SCRATCH"
    echo for-the-group | install -m 640 -g 4343 /dev/stdin shared
    echo for-disk | install -m 640 -g 6 /dev/stdin closed
    run -0 setpriv --reuid dev --regid dev --groups 4343 riegel run --tier container \
        --image localhost/grasping -- sh -c 'cat shared /data/file >made; ! cat closed && ! rm /data/file'
    same "$(stat -c %U:%G made) $(xargs <made)" 'dev:dev for-the-group from-image'
    eventually no_container_is_left
    same "$(docker volume ls -q)" ''
}
