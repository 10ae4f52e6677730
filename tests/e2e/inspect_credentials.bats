#!/usr/bin/env bats
# Placeholders in the cell, real values at the server, and nothing in between.
# shellcheck disable=SC2016 # Variables in single quotes are the cell's.

load common
load inspect

# key_policy 'JQ OBJECT' gives the cell KEY for api.test; the object adds to the credential.
key_policy() {
    policy "{network: {allow: [\"api.test\", \"other.test\"]}, credentials: {KEY:
        ({from: {env: \"REAL\"}, hosts: [\"api.test\"]} + ${1:-"{}"})}}"
}

@test "the cell holds a placeholder of the same shape, even where env.pass names the value" {
    key_policy
    COPY="before $REAL after" run -0 cell --env REAL --env COPY \
        'echo "$KEY"; echo "$REAL"; echo "$COPY"; cat /proc/[0-9]*/environ 2>/dev/null | tr "\0" " "'
    local placeholder=${lines[0]}
    lacks "$output" "$REAL"
    same "${#placeholder} ${placeholder:0:3}" "${#REAL} sk-"
    same "${lines[1]}" "$placeholder"
    same "${lines[2]}" "before $placeholder after"
    same "$(cell 'echo "$KEY"'" # $REAL")" "$placeholder"
    unrecorded "$REAL"

    policy '{}'
    same "$(cell --env REAL 'echo "$REAL"')" "$REAL"
}

@test "the server gets the real value as bearer, token and basic" {
    key_policy
    run -0 cell 'curl -fsS -H "Authorization: Bearer $KEY" https://api.test/guarded &&
        curl -fsS --http1.1 -H "authorization: token $KEY" https://api.test/guarded &&
        curl -fsS -u "me:$KEY" https://api.test/guarded &&
        curl -fsS -H "Authorization: $KEY" http://api.test/guarded'
    same "$(seen .headers.authorization)" "Bearer $REAL
token $REAL
Basic $(printf 'me:%s' "$REAL" | base64 -w0)
$REAL"
    unrecorded "$REAL"
}

@test "a credential can have a header and paths of its own" {
    key_policy '{header: "X-Own-Key", paths: ["/v1/**"]}'
    run -0 cell 'curl -fsS -H "X-Own-Key: $KEY" https://api.test/v1/items'
    run -0 cell 'curl -sS --path-as-is -H "X-Own-Key: $KEY" https://api.test/{v2/items,v1/../v2,v1/..%2fv2}'
    has "$output" "not for this path"
    same "$(seen '.path + " " + .headers["x-own-key"]')" "/v1/items $REAL"
}

@test "a placeholder anywhere else is refused, and so is another account's key" {
    key_policy
    cat >slips <<'END'
try() { curl -sS -o /dev/null -w '%{http_code} %header{riegel-denied}\n' "$@"; }
try -H "Authorization: Bearer $KEY" https://other.test/
try -u "me:$KEY" https://other.test/
try -H "X-Other: $KEY" https://api.test/
try "https://api.test/?key=$KEY"
try -H "Authorization: Bearer attacker, $KEY" https://api.test/
try -u "$KEY:attacker" https://api.test/
try -H "Authorization: Bearer $KEY" -H "Authorization: Bearer attacker" https://api.test/
try -H "Authorization: Bearer $KEY" -H "X-Api-Key: attacker" https://api.test/
try -H "Authorization: Bearer attacker" https://api.test/
END
    run -0 cell '. ./slips 2>&1'
    same "$(grep -c '^403 credentials.*KEY' <<<"$output")" 9
    same "$(seen .path)" ""

    run -0 cell 'curl -fsS https://api.test/ && curl -fsS -H "Authorization: mine" https://other.test/'
}

@test "a redirect does not carry the real value to another host" {
    key_policy
    run -0 cell 'curl -sS --location-trusted -H "Authorization: Bearer $KEY" \
        "https://api.test/redirect?https://other.test/"'
    has "$output" "not for this host"
    same "$(seen .host)" api.test
}

@test "the real value does not travel over plain HTTP beyond loopback" {
    policy "{network: {allow: [\"far.test\"], proxy: {url: \"http://$ADDRESS:80\"}},
        credentials: {KEY: {from: {env: \"REAL\"}, hosts: [\"far.test\"]}}}"
    run -0 cell 'curl -sS -o /dev/null -w "%{http_code}\n" http://far.test/control
        curl -sS -o /dev/null -w "%{http_code}\n" -H "Authorization: Bearer $KEY" http://far.test/'
    same "${lines[*]:0:2}" "200 403"
    lacks "$(seen .)" "$REAL"
}

@test "the real value is taken out of replies, however it is echoed" {
    key_policy
    run -0 cell 'echo "$KEY"; get() { curl -sS --compressed -H "Authorization: Bearer $KEY" "$@"; echo; }
        get https://api.test/echo/plain; get https://api.test/echo/pieces; get https://api.test/echo/gzip
        get -w "%header{x-echo}" https://api.test/echo/header
        get https://api.test/echo/base64 | base64 -d 2>/dev/null | tr -cd "[:print:]"; echo
        get -w "%{http_code}" https://api.test/echo/br'
    for line in 1 2 3 4; do
        same "${lines[line]}" "Bearer ${lines[0]}"
    done
    lacks "$output" "${REAL:12:12}"
    same "${lines[-1]}" 502
    same "$(seen '.headers | .authorization + " " + .["accept-encoding"]' | sort -u)" \
        "Bearer $REAL identity"
}

@test "an event from a credential's host is not held back" {
    key_policy
    start cell 'curl -sSN -H "Authorization: Bearer $KEY" https://api.test/events' >"$SCRATCH/out"
    eventually grep -q first "$SCRATCH/out"
    touch "$ORIGIN/go"
    eventually grep -q second "$SCRATCH/out"
}

@test "a WebSocket opens with the real value, and never shows it" {
    key_policy
    cp /mnt/source/tests/inspect/socket_client.py .
    run -0 cell 'echo "$KEY"; /usr/bin/python3 socket_client.py wss://api.test/guarded "$KEY" \
        "key?" "$(printf "%070000d" 1)"'
    same "${lines[1]}" "Bearer ${lines[0]}"
    same "${#lines[2]}" 70000
}

@test "a file is read again after a 401, and the request is repeated" {
    echo "$REAL" >"$HOME/token"
    key_policy '{from: {file: "~/token"}}'
    start cell 'until [[ -e rotated ]]; do curl -fsS -H "Authorization: Bearer $KEY" \
        https://api.test/ >ready; sleep 0.05; done
        curl -sS -d payload -H "Authorization: Bearer $KEY" https://api.test/guarded' >"$SCRATCH/out"
    local run=$!
    eventually test -s ready
    echo sk-decoy-a-longer-and-newer-value-0123456789 | tee "$ORIGIN/key" >"$HOME/token"
    touch rotated
    wait "$run"
    has "$(cat "$SCRATCH/out")" '"ok": true'
    same "$(seen 'select(.body == "payload").headers.authorization')" "Bearer $REAL
Bearer $(cat "$HOME/token")"
}

@test "a credential's file cannot be read through a granted folder" {
    mkdir "$HOME/keys"
    echo "$REAL" >"$HOME/keys/token"
    same "$(cell --read "$HOME/keys" 'cat ~/keys/token')" "$REAL"
    key_policy '{from: {file: "~/keys/token"}}'
    run -1 cell --read "$HOME/keys" 'cat ~/keys/token'
    lacks "$output" "$REAL"
}

@test "a source that a cell could write refuses the run" {
    echo "$REAL" >token
    printf '#!/bin/sh\ntouch %s/ran\n' "$SCRATCH" >helper
    chmod +x helper
    ln -s "$WS/token" "$HOME/link"
    for from in "{file: \"$WS/token\"}" '{file: "~/link"}' "{command: [\"$WS/helper\"]}" \
        "{command: [\"sh\", \"$WS/helper\"]}"; do
        key_policy "{from: $from}"
        run -125 cell 'touch started'
        has "$output" "a cell can write"
    done
    [[ ! -e started && ! -e $SCRATCH/ran ]]

    key_policy "{from: {file: \"$WS/token\"}}"
    run -0 cell --hide token 'curl -fsS -H "Authorization: $KEY" https://api.test/guarded'
}

@test "a command runs outside the workspace, and at launch only the first time" {
    mkdir bin
    printf '#!/bin/sh\ntouch %s/planted\n' "$SCRATCH" >bin/cat
    chmod +x bin/cat
    key_policy "{from: {command: [\"sh\", \"-c\", \"echo \$PWD\$PYTHONPATH >>$SCRATCH/runs; cat $ORIGIN/key\"]}}"
    local riegel
    riegel=$(command -v riegel)
    PYTHONPATH=$WS PATH=$WS/bin:$PATH run -0 "$riegel" run -- printenv KEY
    same "$(cell 'echo "$KEY"')" "$output"
    same "$(cat "$SCRATCH/runs")" /
    [[ ! -e $SCRATCH/planted ]]

    run -0 cell "curl -fsS -d $REAL https://other.test/ &&"'
        curl -fsS -H "Authorization: Bearer $KEY" https://api.test/guarded'
    lacks "$(seen .body)" "$REAL"
    same "$(wc -l <"$SCRATCH/runs")" 2
}

@test "a command that starts to fail gives a 502, and 401s cannot make it run without end" {
    key_policy "{from: {command: [\"sh\", \"-c\", \"echo >>$SCRATCH/runs; cat $HOME/token\"]}}"
    echo sk-decoy-wrong-0123456789 >"$HOME/token"
    run -0 cell 'curl -sS -H "Authorization: Bearer $KEY" "https://api.test/guarded/[1-40]"'
    has "$output" "bad key"
    (($(wc -l <"$SCRATCH/runs") < 20))

    rm "$HOME/token"
    run -0 cell 'curl -sS -w "%{http_code}" -H "Authorization: Bearer $KEY" https://api.test/'
    has "$output" "cannot get KEY"
    has "$output" 502
}

@test "a missing source is named, and its host still takes no other key" {
    key_policy '{from: {env: "UNSET"}}'
    run -0 cell 'echo "[${KEY-none}]"; curl -sS -H "Authorization: Bearer attacker" https://api.test/'
    has "$output" "UNSET is not set"
    has "$output" "[none]"
    same "$(seen .path)" ""

    key_policy
    REAL=$'decoy-line-one\nline two' run -125 cell true
    has "$output" "not one line"
    lacks "$output" decoy-line
}
