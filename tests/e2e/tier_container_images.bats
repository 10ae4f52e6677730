#!/usr/bin/env bats
# slow
# Images of every kind: bare, musl, hostile, and with folders where the host has its own.
# shellcheck disable=SC2016 # Quoted variables are the cell's.

load common
load network
load image

setup_file() { podman_setup; }

setup() {
    common_setup
    ROOT=$SCRATCH/root
    NAME=localhost/case:$BATS_TEST_NUMBER
    mkdir "$ROOT"
}

in_image() { timeout -k 2 240 riegel run --tier container --image "$NAME" "$@"; }

@test "an image of one static program runs, and so does riegel in it" {
    cp /bin/busybox "$ROOT"
    image_import "$ROOT" "$NAME"
    run -0 in_image -- /busybox sh -c 'echo made >file; riegel why; /busybox id -un; echo /*'
    has "$output" "$(id -un)"$'\n/busybox /dev /etc /home '
    lacks "$output" /usr
    same "$(cat file) $(stat -c %u file)" "made $EUID"
    run -127 in_image -- ls
    has "$output" "cannot run 'ls'"
}

@test "a musl image runs in live mode, with its own shell, and refuses a glibc agent by name" {
    busybox_root "$ROOT"
    printf '#include <stdio.h>\nint main(void) { return fputs("musl", fopen("made", "w")) < 0; }' |
        musl-gcc -x c -o "$ROOT/bin/writer" -
    install -D -t "$ROOT/lib" /lib/ld-musl-*.so.1
    image_import "$ROOT" "$NAME"
    run -0 in_image <<<'writer; echo "$SHELL"; grep "^$USER:" /etc/passwd | cut -d: -f7'
    same "$output $(cat made)" $'/bin/sh\n/bin/sh musl'
    ANTHROPIC_API_KEY=sk-ant-dummy-0123456789 run -127 riegel --tier container --image "$NAME" claude --version
    has "$output" 'only in an image with glibc'
}

@test "the image's entry point, user, volumes and variables decide nothing" {
    busybox_root "$ROOT"
    mkdir -p "$ROOT"/{data,tools/bin}
    echo from-image >"$ROOT/data/file"
    printf '#!/bin/sh\necho own tool\n' | install /dev/stdin "$ROOT/tools/bin/tool"
    image_import "$ROOT" "$NAME" 'ENTRYPOINT ["/bin/echo", "entry"]' 'USER 77:77' 'VOLUME /data' \
        'WORKDIR /data' 'ENV PATH=/tools/bin:/bin' 'ENV JAVA_HOME=/tools' 'ENV HOME=/data' \
        'ENV SSL_CERT_FILE=/data/file' 'ENV ANTHROPIC_BASE_URL=http://other.test'
    has "$(podman run --rm --network none --pull never "$NAME" 2>&1 3>&-)" entry

    GOROOT=/usr/lib run -0 --separate-stderr in_image -- sh -c 'echo $(id -u) $PWD $HOME; tool
        echo "$JAVA_HOME <$GOROOT$ANTHROPIC_BASE_URL> $SSL_CERT_FILE"; echo x >/data/file; cat /data/file'
    same "$output" "$EUID $PWD $HOME"$'\nown tool\n/tools <> /etc/riegel-ca.pem\nfrom-image'
}

@test "an image's symlinks lead to nothing of the host's" {
    mkdir "$SCRATCH/outside"
    echo decoy-on-host >"$SCRATCH/outside/file"
    busybox_root "$ROOT"
    mkdir -p "$ROOT/etc/ssl/certs"
    ln -s "$SCRATCH/outside/file" "$ROOT/etc/ssl/certs/ca-certificates.crt"
    ln -s /etc/gitconfig "$ROOT/etc/ssl/cert.pem"
    for name in etc/{gitconfig,ld.so.preload,nsswitch.conf,riegel-ca.pem} leak; do
        ln -s "../../../../..$SCRATCH/outside/file" "$ROOT/$name"
    done
    for name in etc/profile.d home var tmp .riegel-image .riegel-cover; do
        ln -s "$SCRATCH/outside" "$ROOT/$name"
    done
    has "$(cat "$ROOT/etc/ssl/certs/ca-certificates.crt" "$ROOT/home/file")" decoy-on-host
    image_import "$ROOT" "$NAME"

    run -0 in_image --net api.test -- sh -c 'cat /leak /etc/gitconfig /etc/ld.so.preload /home/file \
        /etc/ssl/certs/ca-certificates.crt /etc/profile.d/*; echo x >/leak; echo x >/var/tmp/a &&
        echo x >/tmp/b && echo x >~/c && echo own folders'
    lacks "$output" decoy-on-host
    has "$output" 'Test User'
    has "$output" 'BEGIN CERTIFICATE'
    has "$output" 'own folders'
    same "$(ls "$SCRATCH/outside") $(cat "$SCRATCH/outside/file")" 'file decoy-on-host'
}

@test "the workspace and grants appear within the image's folders, and the host's system does not" {
    busybox_root "$ROOT"
    mkdir -p "$ROOT"/{home/other,var/lib,usr/share,mnt/tools/bin} "$ROOT$WS"
    echo from-image | tee "$ROOT"/{home/other,var/lib,usr/share,mnt/tools/bin}/file >"$ROOT$WS/README"
    image_import "$ROOT" "$NAME"
    [[ -e /usr/bin/git && -e /etc/debian_version && -e /mnt/tools/bin/claude ]]

    run -0 in_image --read /usr/share/common-licenses --read /etc/services -- sh -c '
        cat README /home/other/file /var/lib/file /usr/share/file /mnt/tools/bin/*
        ls /usr/share/common-licenses/GPL-3 /etc/services /mnt/build/riegel-probe
        for path in /usr/bin/git /etc/debian_version; do [ ! -e $path ] || echo "sees $path"; done
        for path in /usr/share/file /usr/new /home/new /etc/new; do
            (: >$path) 2>/dev/null && echo "wrote $path"; done; true'
    same "$(xargs <<<"$output")" "hello from-image from-image from-image from-image /etc/services \
/mnt/build/riegel-probe /usr/share/common-licenses/GPL-3"
    run -125 in_image --read /etc -- true
    has "$output" "the cell has the image's"
}

@test "a grant in /etc shows root no private file" {
    ((EUID == 0)) || skip 'only root owns those files'
    busybox_root "$ROOT"
    image_import "$ROOT" "$NAME"
    mkdir -p /etc/decoy
    echo public >/etc/decoy/open
    echo private | install -m 600 /dev/stdin /etc/decoy/closed
    same "$(in_image --read /etc/decoy -- cat /etc/decoy/open /etc/decoy/closed)" public
}

@test "an image's own agent comes first, and its own bundle trusts the gateway" {
    start_origin
    network_policy '"allow": ["api.test"]'
    busybox_root "$ROOT"
    image_add "$ROOT" /usr/bin/curl
    mkdir -p "$ROOT"/{etc/ssl,usr/share/pki}
    ln -s usr/lib usr/lib64 "$ROOT"
    ln -s ../../usr/share/pki "$ROOT/etc/ssl/certs"
    : >"$ROOT/usr/share/pki/ca-certificates.crt"
    printf '#!/bin/sh\nexec env -i curl -sS https://api.test/own\n' | install /dev/stdin "$ROOT/bin/claude"
    image_import "$ROOT" "$NAME"
    ANTHROPIC_API_KEY=sk-ant-dummy-0123456789 run -0 riegel --tier container --image "$NAME" claude
    same "$output $(origin_saw)" 'hello GET /own'
}

@test "an image with too many names at its top is refused" {
    busybox_root "$ROOT"
    touch "$ROOT"/file{1..300}
    image_import "$ROOT" "$NAME"
    run -125 in_image -- touch started
    has "$output" 'more than 256 names'
    [[ ! -e started ]]
}
