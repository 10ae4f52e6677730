# shellcheck shell=bash
# A private podman, and images that are put together from this machine's own programs.
# shellcheck disable=SC2034 # The tests use these variables.

IMAGE=localhost/glibc:test

# Call from setup_file. Gives podman its own folders and settings, whatever $HOME becomes.
podman_setup() {
    ENGINE_DIR=$(mktemp -d /var/tmp/engine.XXXXXX)
    export ENGINE=podman ENGINE_DIR XDG_RUNTIME_DIR=$ENGINE_DIR/run
    export CONTAINERS_CONF=$ENGINE_DIR/containers.conf CONTAINERS_STORAGE_CONF=$ENGINE_DIR/storage.conf
    mkdir -m 700 "$XDG_RUNTIME_DIR"
    printf '%s\n' '[storage]' 'driver = "overlay"' "graphroot = \"$ENGINE_DIR/storage\"" \
        "rootless_storage_path = \"$ENGINE_DIR/storage\"" "runroot = \"$XDG_RUNTIME_DIR/storage\"" \
        >"$CONTAINERS_STORAGE_CONF"
    printf '%s\n' '[engine]' 'runtime = "runc"' 'lock_type = "file"' 'events_logger = "none"' \
        'cgroup_manager = "cgroupfs"' '[network]' "network_config_dir = \"$ENGINE_DIR/networks\"" \
        >"$CONTAINERS_CONF"
    # Root's podman keeps a cache there, whatever its settings say.
    ((EUID)) || mount --mkdir -t tmpfs tmpfs /var/lib/containers
}

# image_add ROOT PATH... copies programs, and the libraries that they load, to the same paths.
image_add() {
    local root=$1
    shift
    { printf '%s\n' "$@" && { ldd "$@" 2>/dev/null || true; } | grep -o '/[^ :]* (0x' | cut -d' ' -f1; } |
        sed -E 's,^/(lib|lib64|bin)/,/usr/\1/,' | sort -u | xargs -d '\n' cp -L --parents -t "$root"
}

# image_import ROOT NAME [INSTRUCTION...] makes an image, in which root owns every file.
image_import() {
    local root=$1 name=$2
    shift 2
    tar -C "$root" --owner=0 --group=0 --numeric-owner -c . |
        "$ENGINE" import "${@/#/--change=}" - "$name" >/dev/null 2>"$root.log" 3>&- ||
        { cat "$root.log" >&2 && false; }
}

# Makes $IMAGE: glibc, bash, coreutils, curl, git and socat, with no node and no agent.
image_make_glibc() {
    local root=$ENGINE_DIR/glibc programs
    mkdir -p "$root"/{usr/{bin,lib/git-core,lib64,share},etc/ssl/certs,opt,home,tmp}
    ln -s usr/bin usr/lib usr/lib64 "$root"
    mapfile -t programs < <(dpkg -L coreutils | grep -E '^(/usr)?/bin/.')
    image_add "$root" "${programs[@]}" /usr/bin/{bash,sh,grep,sed,find,xargs,curl,git,socat,tar} \
        /usr/lib/*-linux-gnu/{libstdc++.so.6,libdl.so.2,libpthread.so.0,librt.so.1,libutil.so.1} \
        /etc/ssl/certs/ca-certificates.crt
    cp -r --parents /usr/lib/locale/C.utf8 "$root"
    echo 'ID=test-image' >"$root/etc/os-release"
    image_import "$root" "$IMAGE"
}

# busybox_root ROOT lays out a system of one static program.
busybox_root() {
    mkdir -p "$1"/{bin,etc}
    cp /bin/busybox "$1/bin"
    /bin/busybox --list | python3 -c 'import os, sys
for name in set(sys.stdin.read().split()) - {"busybox"}:
    os.symlink("busybox", f"{sys.argv[1]}/bin/{name}")' "$1"
}

containers() { "$ENGINE" ps --all --quiet --no-trunc 2>/dev/null 3>&-; }
no_container_is_left() { "$ENGINE" ps >/dev/null 2>&1 3>&- && [[ -z $(containers) ]]; }

# Checks for either engine. They need `tiers` loaded, and $TIER set.

container_is_bare() {
    eventually no_container_is_left
    start_in_tier 'cat /etc/os-release; read -r'
    tier_said ID=test-image
    local facts pid
    facts=$("$ENGINE" container inspect "$(containers)" 3>&- | jq '.[0]')
    same "$(jq -c '[.HostConfig | .NetworkMode, .ReadonlyRootfs, .Privileged] + [.Mounts[].RW]' \
        <<<"$facts")" '["none",true,false,false,false]'
    pid=$(jq .State.Pid <<<"$facts")
    same "$(awk '/^(CapPrm|CapBnd|NoNewPrivs)/ { print $2 + 0 }' "/proc/$pid/status" | xargs)" '0 0 1'
    same "$(pgrep -cxP "$pid" riegel-cell)" 1
    tell_tier end
    wait "$RUN"
    has "$(riegel log --json | jq -r 'select(.target == "image").detail')" \
        "sha256:$(jq -r '.Image | ltrimstr("sha256:")' <<<"$facts") ($IMAGE"
    eventually no_container_is_left
}

container_dies_with_riegel() {
    start_in_tier 'trap "" TERM HUP; tail -f /dev/null & wait'
    [[ -n $(containers) ]]
    eventually pgrep -x tail
    kill -KILL "$RUN"
    patiently no_container_is_left
    run ! pgrep -x tail
}
