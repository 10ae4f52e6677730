#!/usr/bin/env bats
# once
# How the container tier comes by its engine and its image, and what it says when it cannot.
# shellcheck disable=SC2016 # One name is meant to look like shell text.

load common
load network
load image

setup_file() { podman_setup; }

refused() {
    run -125 timeout 120 riegel run --tier container "$@" -- touch started </dev/null
    [[ ! -e started ]]
}

devcontainer() { mkdir -p .devcontainer && cat >.devcontainer/devcontainer.json; }

without_engines() { PATH=/mnt/build "$@"; }

@test "without an engine nothing runs, and doctor says what to install" {
    run -125 without_engines riegel run --tier container --image any -- /bin/touch started
    has "$output" 'apt install podman'
    [[ ! -e started ]]
    local check='.checks[] | select(.name == "tier container") | "\(.result) \(.detail) \(.fix)"'
    has "$(riegel doctor --json | jq -r "$check")" 'ok podman '
    run -0 without_engines riegel doctor --json
    [[ $(jq -r "$check" <<<"$output") == warning*'apt install podman'* ]]
    same "$(jq -r '.checks[].name | select(startswith("tier "))[5:]' <<<"$output" | xargs)" \
        'container gvisor vm kubernetes'
    user_policy <<<'{ "tier": "container" }'
    run -1 without_engines riegel doctor
    has "$output" 'failed   tier container'
}

@test "an engine that a cell could have written is never run" {
    mkdir bin
    printf '#!/bin/sh\n: >"%s/ran"\n' "$SCRATCH" | install /dev/stdin bin/podman
    PATH=$PWD/bin:$PATH refused --image localhost/missing
    [[ ! -e $SCRATCH/ran ]]
    cp -r bin "$SCRATCH"
    PATH=$SCRATCH/bin:$PATH refused --image localhost/missing
    [[ -e $SCRATCH/ran ]]
}

@test "an engine is not run with settings that a cell could have written" {
    mkdir "$SCRATCH/bin" ~/settings
    printf '#!/bin/sh\n: >"%s/ran"\n' "$SCRATCH" | install /dev/stdin "$SCRATCH/bin/podman"
    export PATH=$SCRATCH/bin:$PATH
    CONTAINERS_CONF=$WS/containers.conf refused --image any
    has "$output" 'which a cell could write'
    cell --write ~/settings ': >~/settings/containers.conf'
    CONTAINERS_CONF=~/settings/containers.conf refused --image any
    has "$output" 'riegel policy trust'

    local store=~/.local/share/containers/storage drop_ins=~/.config/containers/containers.conf.d
    mkdir -p "$store/overlay" "$drop_ins"
    refused --write "$store/overlay" --image any
    has "$output" "obeys '$store/overlay'"
    refused --write /usr/local --image any
    has "$output" "obeys '/usr/local/"
    ln -s "$WS/mine.conf" "$drop_ins/10.conf"
    refused --image any
    has "$output" "obeys '$drop_ins/10.conf'"
    rm "$drop_ins/10.conf"
    [[ ! -e $SCRATCH/ran ]]
    refused --image any
    [[ -e $SCRATCH/ran ]]
}

@test "a missing image is never pulled" {
    start_origin http:127.0.0.1:5000
    printf '[[registry]]\nlocation = "localhost:5000"\ninsecure = true\n' >"$SCRATCH/registries.conf"
    export CONTAINERS_REGISTRIES_CONF=$SCRATCH/registries.conf
    refused --image localhost:5000/app
    has "$output" 'podman pull localhost:5000/app'
    same "$(origin_saw)" ''
    run ! podman pull -q localhost:5000/app 3>&-
    has "$(origin_saw)" 'GET /v2/'
}

@test "a name that could be an option is refused" {
    refused --image=--privileged
    has "$output" 'image'
    lacks "$output" podman
}

@test "off a terminal, the image of devcontainer.json is only named" {
    refused
    has "$output" 'name one with --image'
    devcontainer <<<'{ "image": "localhost/app:1", /* as people write it */ }'
    refused
    has "$output" 'add: --image localhost/app:1'
    for image in '--privileged' 'a b' 'a\u001b[2J' '$(id)' ''; do
        devcontainer <<<"{ \"image\": \"$image\" }"
        refused
        has "$output" 'is not the name of an image'
    done
    devcontainer <<<'{ "image": '
    refused
    has "$output" 'devcontainer.json:'
    ln -sf /dev/zero .devcontainer/devcontainer.json
    refused
    has "$output" 'cannot read'
}

@test "for an image that must be built, the printed command builds it" {
    devcontainer <<<'{ "build": { "dockerfile": "a b;c", "context": "..", "options": ["--pull"] } }'
    printf 'FROM scratch\nCOPY busybox /\n' >'.devcontainer/a b;c'
    cp /bin/busybox .
    refused
    lacks "$output" --pull
    local name=${output##*--image }
    bash -c "$(grep -o 'podman build.*' <<<"$output")" 3>&-
    same "$(riegel run --tier container --image "$name" -- /busybox echo built)" built

    ln -s ~ up
    for context in ../.. ../up; do
        devcontainer <<<"{ \"build\": { \"dockerfile\": \"a b;c\", \"context\": \"$context\" } }"
        refused
        has "$output" 'outside the workspace'
        lacks "$output" 'podman build'
    done
}

@test "on a terminal the image is offered, and nothing else of the file is used" {
    busybox_root "$SCRATCH/root"
    image_import "$SCRATCH/root" localhost/offered
    echo decoy-in-home >~/secret
    devcontainer <<EOF
{ "image": "localhost/offered", "mounts": ["type=bind,source=$HOME,target=/host"],
  "runArgs": ["-v", "$HOME:/host"], "containerEnv": { "PLANTED": "planted" },
  "initializeCommand": "touch $SCRATCH/ran", "postCreateCommand": "touch ran" }
EOF
    local run="riegel run --tier container -- sh -c 'cat /host/secret >seen; echo \$PLANTED >>seen; busybox true'"
    terminal_start "$run; echo \"[first \$?]\"; $run"
    terminal_shows 'names the image localhost/offered'
    terminal_shows '[y/N]'
    terminal_keys Enter
    terminal_shows '[first 125]'
    [[ ! -e seen ]]
    asked_twice() { (($(terminal_screen | grep -cF '[y/N]') == 2)); }
    eventually asked_twice
    terminal_keys y Enter
    terminal_shows '[exit 0]'
    same "$(cat seen)" ''
    [[ -e seen && ! -e ran && ! -e $SCRATCH/ran ]]
}

@test "explain knows that the host's system is not in an image's cell" {
    run -0 riegel explain read /usr/bin/git
    run -1 riegel explain --tier container --image any read /usr/bin/git
    has "$output" 'the image may have its own'
}

@test "init says whether the tier that it recommends can run here" {
    run -0 without_engines riegel init --answers credentials=yes,team=no,regulated=no,unattended=yes,network=no
    has "$output" 'tier: gvisor would suit'
    has "$output" 'cannot run here yet'
    lacks "$(grep -v '^ *//' .riegel/policy.json)" '"tier"'
}

@test "the first process calls nothing that would load a library of the image's" {
    local loaders=' (dlm?open|get(pw|gr|sp|host|serv|proto)[a-z]*(nam|name|id|ent|addr)|getaddrinfo|iconv_open|setlocale|backtrace|pthread_(cancel|exit))(_r)?@'
    nm -D --undefined-only /mnt/build/riegel | grep -E "$loaders"
    run -1 grep -E "$loaders" <(nm -D --undefined-only /mnt/build/riegel-cell)
}

@test "doctor says for each further tier whether it works, and what to install" {
    tier_check() { jq -r --arg name "tier $1" '.checks[] | select(.name == $name) | "\(.result) \(.fix)"' <<<"$output"; }
    run -0 riegel doctor --json
    [[ $(tier_check gvisor) == ok* && $(tier_check vm) == ok* ]]
    run -0 without_engines riegel doctor --json
    [[ $(tier_check gvisor) == warning*'apt install runsc'* ]]
    [[ $(tier_check vm) == warning*'apt install qemu-system-x86'* ]]
    [[ $(tier_check kubernetes) == warning*'install kubectl'* ]]
}
