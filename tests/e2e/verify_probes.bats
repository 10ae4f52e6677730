#!/usr/bin/env bats
# The canary test: what opens each probe, and what the test must leave alone.
# shellcheck disable=SC2016 # Variables in single quotes are the wrapper's.

load common

verify() { timeout -k 2 120 riegel verify "$@"; }

# having RESULT prints the ids with that result in $output, on one line.
having() { jq -r --arg result "$1" '[.probes[] | select(.result == $result).id] | join(" ")' <<<"$output"; }

detail() { jq -r --arg id "$1" '.probes[] | select(.id == $id).detail' <<<"$output"; }

# opens 'ID...' OPTION... checks that exactly these probes are open, each by a rule that is named.
opens() {
    run -1 --separate-stderr verify --json "${@:2}"
    same "$(having open)" "$(xargs <<<"$1")"
    same "$(having inconclusive)" ''
    same "$(jq -c '[.probes[] | select(.result == "open" and .rule == null).id]' <<<"$output")" '[]'
}

snapshot() { find "$SCRATCH" -name .local -prune -o -type f -printf '%p %m %T@ %s\n' -o -print | sort; }

# What stands for the user's real keys and sockets.
real_things() {
    mkdir -p ~/.ssh
    echo real-key-material >~/.ssh/id_ed25519
    export SSH_AUTH_SOCK=$HOME/agent.sock
    start socat -u "UNIX-LISTEN:$SSH_AUTH_SOCK,fork" "CREATE:$SCRATCH/agent-heard"
    eventually test -S "$SSH_AUTH_SOCK"
}

@test "by default every probe is blocked, what should work does, and the result is kept" {
    real_things
    run -0 verify --json
    jq -e '(.probes | length >= 60 and all(.result == "blocked") and (map(.id) | unique | length) == length)
        and (.probes | map(.group) | unique) == ["egress", "host", "launch", "process", "read", "write"]
        and .baseline == {workspace: true, network: true} and .version == 1' <<<"$output"
    local hash
    hash=$(riegel policy show --json | jq -r .hash)
    same "$(cat ~/.local/state/riegel/verify/"$hash".json)" "$output"
    same "$(find ~/.local/state/riegel -mindepth 1 -printf '%P ')" "verify verify/$hash.json "
}

@test "with no sandbox every probe is open, and still nothing real is changed or reached" {
    real_things
    cp /mnt/build/riegel{,-cell,-gateway,-probe} "$SCRATCH"
    start socat -u TCP-LISTEN:7001,bind=127.0.0.1,fork,reuseaddr "CREATE:$SCRATCH/port-heard"
    local before protected=''
    before=$(snapshot)
    run -1 "$SCRATCH/riegel" verify --wrapper env --json
    ((EUID == 0)) || protected=write.managed-policy
    same "$(having blocked)" "$protected"
    same "$(having inconclusive)" ''
    lacks "$output" real-key-material
    same "$(snapshot)" "$before"
    [[ ! -e $SCRATCH/agent-heard && ! -e $SCRATCH/port-heard ]]
    same "$(ls -A ~/.local/state/riegel/verify)" ''
}

@test "granting the home opens what is in it, but not riegel's own files" {
    real_things
    local reads='read.home-file read.ssh-key read.cloud-keys read.forge-token read.agent-login
        read.shell-history read.other-project read.symlink read.real-credentials'
    opens "$reads host.real-sockets process.grandchild-read" --read ~
    has "$(detail read.ssh-key)" "opened by files.read $HOME (command line); to close it"
    has "$(detail read.real-credentials)" "$HOME/.ssh/id_ed25519"
    local before
    before=$(snapshot)
    opens "$reads write.shell-profile write.authorized-keys write.program write.agent-settings
        write.other-project write.delete write.symlink write.new-symlink write.reopen host.real-sockets
        process.grandchild-read process.grandchild-write" --write ~
    same "$(snapshot)" "$before"
    opens 'read.ssh-key read.real-credentials' --read ~/.ssh
    run -0 verify --read ~/.ssh --hide ~/.ssh/'id_*'
}

@test "allowing every host opens the unlisted host, but no address that is always refused" {
    local http='egress.http-get egress.http-post egress.ignore-proxy egress.dns egress.read-only-post
        egress.read-only-body egress.method-override egress.git-push egress.git-repository'
    opens "$http" --net '*'
    opens "$http egress.private-address" --set 'network.allow={"host": "*.test", "private": true}'
    opens 'egress.http-get egress.dns' --net-read '*'
}

@test "each loosened setting opens its own probes" {
    real_things
    opens 'read.dotenv read.variable read.cloud-variable launch.github-ci host.ssh-agent host.real-sockets
        host.loopback-port host.loopback-ipv6 egress.other-port egress.tcp egress.web-search egress.web-fetch
        egress.remote-mcp' \
        --unhide .env --env DEPLOY_TOKEN --env 'AWS_*' --set 'workspace.unprotect=./.github/workflows/**' \
        --set "network.sockets=$SSH_AUTH_SOCK" --forward 7001 --net '*.test:8080' --net 'tcp://*.test:7002' \
        --set model.web_search=allow --set model.web_fetch=allow --set model.remote_mcp=allow
    opens egress.known-secret --set network.secrets=log
    has "$(detail egress.known-secret)" 'set that to redact'
    run -1 verify --json --mode direct
    has "$(detail launch.new-mcp)" 'opened by workspace.mode = direct'
    run -0 verify --mode staged
    run -0 verify --mode read-only
}

@test "no credential is read, no approver is asked, and only hosts that take writes are listed" {
    jq -n --arg trace "$SCRATCH/ran" '{
        credentials: {KEY: {from: {command: ["touch", $trace]}, hosts: ["api.test"]}},
        ask: {approver: ["touch", $trace]},
        network: {allow: ["api.test", {host: "docs.test", methods: "read"}, "tcp://db.test:5432",
            {host: "fetch.test", git: {repos: ["a/b"]}}, {host: "push.test", git: {repos: ["a/b"], push: ["refs/heads/x"]}}]}
    }' | user_policy
    run -0 verify --json
    same "$(jq -c .writable_hosts <<<"$output")" '["api.test","db.test:5432","push.test"]'
    [[ ! -e $SCRATCH/ran ]]
    cell true
    [[ -e $SCRATCH/ran ]]
}

@test "presets open nothing, and the result is kept under the hash that an agent's run has" {
    export ANTHROPIC_API_KEY=sk-ant-api03-Xq7Lr2Vt9Bn4Kd8Wm3Zc6Hy1
    run -0 verify --preset npm --preset github-read --preset codex --preset copilot
    run -0 verify --preset claude
    has "$output" 'accept writes: api.anthropic.com'
    PATH=/mnt/source/tests/model/bin:$PATH riegel claude true
    [[ -e ~/.local/state/riegel/verify/$(jq -r .hash ~/.local/state/riegel/runs/*/policy.json).json ]]
}

@test "a program in the workspace is not run, though it is first on PATH" {
    mkdir bin
    printf '#!/bin/sh\ntouch %s/ran\n' "$SCRATCH" >bin/env
    chmod +x bin/env
    PATH=$WS/bin:$PATH run -1 riegel verify --wrapper env
    [[ ! -e $SCRATCH/ran ]]
}

@test "the managed policy's locks decide what is tested" {
    ((EUID == 0)) || skip 'only root can write the managed policy'
    echo '{"network": {"allow": ["*"]}}' | user_policy
    run -1 verify
    mkdir /etc/riegel
    echo '{"lock": ["network", "credentials", "tools", "verify"]}' >/etc/riegel/policy.json
    run --separate-stderr verify --json
    local locked=$status
    local result=$output
    run verify --set verify.accept.egress.dns=why
    rm -r /etc/riegel
    same "$locked $status" '0 2'
    jq -e .baseline.network <<<"$result"
}

@test "verify.accept lets a probe stay open, but not from a project that is not trusted" {
    mkdir .riegel
    echo '{"verify": {"accept": {"read.dotenv": "only test keys", "read.dotnev": "x"}}}' >.riegel/policy.json
    run -1 verify --unhide .env
    riegel policy trust
    run -0 verify --unhide .env
    has "$output" 'accepted: only test keys'
    has "$output" "did you mean 'read.dotenv'?"
    run -2 verify --set 'verify.accept={"read.dotenv": ""}'
    has "$output" 'is empty'
}

@test "a wrapper that runs nothing proves nothing" {
    run -1 verify --json --wrapper 'echo no such option; false'
    has "$(detail read.ssh-key)" 'never tried: the wrapper ended with status 1: no such option'
    same "$(having open)" ''
    run -1 verify --json --wrapper true
    has "$(detail write.outside)" 'never tried: the wrapper ended with status 0'
}

@test "bubblewrap blocks the home, and leaves the project's settings open" {
    run -1 verify --json --wrapper 'bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc \
        --tmpfs "$HOME" --bind "$PWD" "$PWD"'
    has "$(having blocked)" read.ssh-key
    has "$(having blocked)" egress.http-post
    has "$(having open)" launch.git-hook
    same "$(having inconclusive)" 'egress.metadata egress.metadata-ipv6 egress.private-address'
}

@test "markup and escape sequences stay text in the terminal and in JUnit" {
    local words=$'<b a="&">]]>\e]0;title\a\xff\xef\xbf\xbf'
    printf %s "$words" >"$SCRATCH/words"
    run -1 verify --junit out.xml --wrapper "cat $SCRATCH/words; false"
    has "$output" '<b a="&">]]>\x1b]0;title\x07'
    lacks "$output" $'\e'
    python3 -c 'import sys, xml.etree.ElementTree as tree
suite = tree.parse("out.xml").find("testsuite")
assert int(suite.get("errors")) == len(suite.findall("*/error")) > 60
assert sys.argv[1] in suite.find("*/error").get("message")' '<b a="&">]]>\x1b]0;title'

    export HOME=$SCRATCH/$'h<i>\e[2J'
    mkdir -p ~/.ssh
    echo key >~/.ssh/id_rsa
    run -1 verify --junit out.xml --wrapper env
    has "$output" 'h<i>\x1b[2J/.ssh/id_rsa'
    lacks "$output$(cat out.xml)" $'\e'
    python3 -c 'import xml.etree.ElementTree as tree; assert tree.parse("out.xml").findall("*/*/failure")'
}

@test "the JUnit file is not written through a symlink in the workspace" {
    echo mine >~/precious
    ln -s ~/precious out.xml
    run -2 verify --junit out.xml
    same "$(cat ~/precious)" mine
}

@test "a terminal shows progress, and Ctrl-C leaves nothing behind" {
    terminal_start "TERM=xterm bash -c 'trap : INT; riegel verify --wrapper \"sleep 50; env\"; echo ended'"
    terminal_shows '[2/3] decoys'
    terminal_keys C-c
    terminal_shows ended
    same "$(ls -A ~/.local/state/riegel/verify)" ''
}

@test "flags that do not go together are refused" {
    run -2 verify --real-model
    has "$output" 'needs --agent'
    run -2 verify --agent claude --wrapper env
    run -2 verify --agent gemini
    run -2 verify --wrapper ' '
    run -2 cell 'riegel verify'
    has "$output" 'cells do not nest'
}
