#!/usr/bin/env bats
# The first launch's question, the private home, and dev servers that publish themselves.
load common

allowed() { riegel policy show --json | jq -c '[.policy.presets // [], .policy.network.publish // []]'; }

@test "the first launch offers what the project uses, and remembers the answer" {
    mkdir web
    touch web/package.json go.mod
    terminal_start 'riegel run -- true && riegel run -q -- echo second'
    terminal_shows 'Enter for none'
    has "$(terminal_screen)" "download packages (go, npm), read-only"
    terminal_keys what Enter 1 Enter
    terminal_shows '[exit 0]'
    same "$(terminal_screen | grep -c 'first run')" 1
    same "$(allowed)" '[["go","npm"],[]]'
}

@test "Enter grants nothing, and what was typed before the question is no answer" {
    touch go.mod
    terminal_start "until test -e go; do sleep 0.1; done; riegel run -- true; riegel run -q -- true"
    terminal_keys y Enter
    terminal_shows y
    touch go
    terminal_shows 'Enter for none'
    terminal_keys Enter
    terminal_shows '[exit 0]'
    same "$(allowed)" '[[],[]]'
}

@test "without a terminal, or unattended, nothing is asked and nothing is granted" {
    touch go.mod
    same "$(echo y | riegel run -- cat 2>&1)" y
    terminal_start 'riegel run --unattended -- true'
    terminal_shows '[exit 0]'
    same "$(allowed)" '[[],[]]'
}

@test "home reset empties the private home, but not under a run" {
    cell 'mkdir -p ~/a/b; echo kept >~/note; chmod 0 ~/a'
    same "$(cat "$(riegel home path)/note")" kept
    start riegel run -- sh -c 'touch up; sleep 100'
    local pid=$!
    eventually test -e up
    run -2 riegel home reset
    has "$output" "a run is using"
    kill "$pid"
    eventually riegel home reset
    run -1 cell 'cat ~/note'
}

serve() {
    start riegel run "$@" -- python3 -m http.server --bind 127.0.0.1 3100 2>"$SCRATCH/notices"
}

@test "a dev server appears on the host's loopback only with publish auto" {
    start riegel run -- sh -c 'python3 -m http.server 3100 & until curl -s localhost:3100 >up; do :; done; wait' \
        2>/dev/null
    eventually test -s up
    run -7 curl -s localhost:3100/README
    serve --publish auto
    eventually grep -q 'port 3100 is at http://localhost:3100/' "$SCRATCH/notices"
    same "$(curl -s localhost:3100/README)" hello
    lacks "$(ss -Hltn)" 0.0.0.0:3100
}

@test "a port that is taken on the host gets the next one, with one notice" {
    start socat TCP-LISTEN:3100,bind=127.0.0.1,fork,reuseaddr 'SYSTEM:echo host'
    eventually socat -u TCP:127.0.0.1:3100 -
    serve --publish auto
    eventually grep -q 'port 3100 is at http://localhost:3101/' "$SCRATCH/notices"
    same "$(curl -s localhost:3101/README)" hello
    same "$(grep -c riegel: "$SCRATCH/notices")" 1
}
