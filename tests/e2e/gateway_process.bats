#!/usr/bin/env bats
# The gateway as a process: its confinement, its authority, its death and its memory.

load common
load network

# Starts a run in the background, and sets $RUN and $GATEWAY once its command has begun.
start_run() {
    rm -f begun
    start riegel run -- bash -c "touch begun; $1" 2>"$SCRATCH/stderr"
    RUN=$!
    eventually test -e begun
    GATEWAY=$(pgrep -P "$RUN" -x riegel-gateway)
}

status_of() { awk -v name="$1:" '$1 == name { print $2 }' "/proc/$GATEWAY/status"; }

@test "the gateway is filtered, has no capability, and cannot be looked into" {
    start_run 'sleep 600'
    same "$(status_of Seccomp) $(status_of NoNewPrivs) $(status_of CapPrm)" '2 1 0000000000000000'
    same "$(stat -c %u "/proc/$GATEWAY/mem")" 0
}

@test "a gateway that cannot confine itself refuses the run" {
    mkdir "$SCRATCH/bin"
    find /mnt/build -type f -executable -name 'riegel*' -exec cp {} "$SCRATCH/bin" \;
    wrap() {
        printf '#!/bin/sh\nexec strace -o /dev/null %s /mnt/build/riegel-gateway "$@"\n' "$1" >"$SCRATCH/bin/riegel-gateway"
        chmod +x "$SCRATCH/bin/riegel-gateway"
    }
    wrap ''
    run -0 "$SCRATCH/bin/riegel" run -- true
    for case in 'seccomp:error=EINVAL cannot install the seccomp filter' 'seccomp:retval=0 filter has no effect' \
        'landlock_restrict_self:retval=0 Landlock has no effect' 'capset:error=EPERM cannot drop capabilities'; do
        wrap "--inject=${case%% *}"
        run -125 "$SCRATCH/bin/riegel" run -- touch started
        has "$output" "${case#* }"
    done
    [[ ! -e started ]]
}

@test "when the gateway dies, the run ends with a message" {
    start_run 'sleep 600'
    kill -9 "$GATEWAY"
    wait "$RUN" || ended=$?
    same "$ended" 125
    has "$(cat "$SCRATCH/stderr")" gateway
}

@test "the authority is made once, its key stays outside, and a damaged one is replaced" {
    stored=$HOME/.local/state/riegel/authority
    first=$(cell 'cat "$SSL_CERT_FILE"')
    same "$(cell 'cat /etc/ssl/certs/ca-certificates.crt')" "$first"
    same "$(stat -c %a "$stored")" 600
    has "$(cat "$stored")" 'PRIVATE KEY'
    lacks "$first" PRIVATE
    run -1 cell "cat $stored"

    truncate -s 700 "$stored"
    [[ $(cell 'cat "$SSL_CERT_FILE"') != "$first" ]]
    sed -i '1s/ 1 / 2 /' "$stored"
    run -125 cell true
    has "$output" 'has format 2'
}

@test "first launches that race to make the authority all work" {
    start_origin
    network_policy '"allow": ["api.test"]'
    same "$(seq 100 | xargs -P 100 -I{} riegel run -- curl -sS https://api.test | grep -c hello)" 100
}

peak_is_small() { is_sanitized || (($(status_of VmHWM) < 64 * 1024)) || { status_of VmHWM >&2 && false; }; }

@test "a reader or an origin that stands still holds the sender back, not the gateway's memory" {
    start_origin https1:127.0.0.1:8441 https2:127.0.0.1:8442
    network_policy '"allow": ["api.test:8441", "api.test:8442"]'
    start_run 'for version in --http1.1 --http2; do for url in https://api.test:844{1,2}; do
                   curl -s $version -m 4 $url/bytes/2000000000 | sleep 4 &
                   curl -s $version -m 4 -T - $url/stall </dev/zero &
               done; done; wait; touch ended; sleep 600'
    eventually test -e ended
    same "$(origin_saw | wc -l)" 8
    peak_is_small
}

@test "a thousand open streams take little memory" {
    (($(ulimit -Hn) > 2200)) || skip "needs more descriptors"
    ulimit -n 2200
    start_origin https1:127.0.0.1:443
    network_policy '"allow": ["api.test"]'
    start_run 'h2load --h1 -n 1000 -c 1000 https://api.test/events >report; sleep 600'
    eventually eval '(($(wc -l <"$ORIGIN/requests.jsonl") == 1000))'
    direct https://api.test/release
    eventually grep -q '1000 succeeded' report
    peak_is_small
}
