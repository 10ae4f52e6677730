#!/usr/bin/env bats
load common

SOLO=credentials=no,team=no,regulated=no,unattended=no,network=yes
TEAM=credentials=no,team=yes,regulated=no,unattended=no,network=yes

policy() { riegel policy show --json | jq -c ".policy$1"; }

@test "solo asks before a push and a recursive delete; team also closes the network" {
    run -0 riegel explain command 'git push'
    for preset in solo team; do
        for text in 'git push origin main' 'rm -fr build'; do
            run -1 riegel explain --preset $preset command "$text"
            has "${lines[0]}" ask
        done
        run -0 riegel explain --preset $preset command 'rm file'
    done
    run -1 riegel explain --preset solo net https://a.example/
    has "${lines[0]}" ask
    run -1 riegel explain --preset team net https://a.example/
    has "${lines[0]}" deny
    user_policy <<<'{"model": {"web_search": "allow"}}'
    same "$(riegel policy show --json --preset team | jq -r .policy.model.web_search)" deny
}

@test "every set of answers gives a policy that loads" {
    for answers in credentials={y,n},team={y,n},regulated={y,n},unattended={y,n},network={y,n}; do
        run -0 riegel init --force --answers "$answers"
        has "$output" 'tier: '
        run -0 riegel policy check --policy .riegel/policy.json
    done
}

@test "registries and compose ports are proposed, and count only once trusted" {
    touch Cargo.toml
    mkdir -p "$HOME/.cargo/registry/index/index.test-0123"
    echo '{ "dl": "https://files.test/crates" }' >"$HOME/.cargo/registry/index/index.test-0123/config.json"
    # shellcheck disable=SC2016 # The variable is compose's.
    printf '%s\r\n' 'services:' '  db:' '    ports:' '    - "5432:5432" # 1:1' \
        '    - 127.0.0.1:6380:6379' '    - ${WEB:-8080}:80' '    - 53:53/udp' '    - 9999' \
        '    - target: 80' '      published: "8443"' '    command: sleep 2:2' \
        '  cache:' '    ports: ["11211:11211"]' >compose.yaml
    run -0 riegel init --answers $SOLO
    run -1 riegel explain net https://index.test/config.json
    riegel policy trust
    run -0 riegel explain net https://index.test/config.json
    same "$(policy '.network.forward | sort')" '[5432,6380,8080,8443,11211]'
    riegel init --force --answers "${SOLO%yes}no"
    riegel policy trust
    run -1 riegel explain net https://index.test/config.json
    same "$(policy '.network.forward | length')" 0
}

@test "a file is never replaced unasked, or written through a link" {
    mkdir "$SCRATCH/elsewhere"
    ln -s "$SCRATCH/elsewhere" .riegel
    run -2 riegel init --force --answers $SOLO
    same "$(ls "$SCRATCH/elsewhere")" ''
    rm .riegel
    user_policy <<<'{} // mine'
    run -2 riegel init --user --answers $SOLO
    has "$output" --force
    grep -q mine ~/.config/riegel/policy.json
    run -0 riegel init --user --force --answers $SOLO
    same "$(policy .presets)" '["solo"]'
}

@test "bad answers are named, and nothing is written" {
    run -2 riegel init </dev/null
    has "$output" --answers
    run -2 riegel init --answers team=yes
    has "$output" "lacks 'credentials'"
    run -2 riegel init --answers "${SOLO}h"
    has "$output" network=yesh
    [[ ! -e .riegel ]]
}

@test "the managed file for a team loads and locks the network" {
    ((EUID == 0)) || skip "only root can install a managed file"
    riegel init --answers $TEAM >"$SCRATCH/managed.json"
    run -0 riegel explain --net a.example net https://a.example/
    install -D -m 644 "$SCRATCH/managed.json" /etc/riegel/policy.json
    run riegel explain --net a.example net https://a.example/
    local refusal=$output
    run riegel run -- true
    rm -r /etc/riegel
    has "$refusal" "locks 'network'"
    same "$status" 0
}

@test "at a terminal it asks five questions, and takes over deny rules but no grants" {
    mkdir ~/.claude
    echo '{"permissions": {"deny": ["Bash(sudo *)"], "allow": ["WebFetch(domain:a.example)"]}}' \
        >~/.claude/settings.json
    terminal_start 'riegel init'
    for question in 'personal data' 'a team' regulated unattended 'the network'; do
        terminal_shows "$question"
        terminal_keys n Enter
    done
    terminal_shows 'Take over'
    terminal_keys y Enter
    terminal_shows '[exit 0]'
    grep -q sudo .riegel/policy.json
    lacks "$(<.riegel/policy.json)" a.example
    riegel init --force --answers $SOLO
    lacks "$(<.riegel/policy.json)" sudo
}

@test "an import names a lost rule, and a rule that stops commits" {
    mkdir ~/.codex .vscode
    echo 'sandbox_mode = "workspace-write"' >~/.codex/config.toml
    run -0 riegel init --import --answers $SOLO
    has "$output" 'keeps the cell from committing'
    echo '{"chat.tools.terminal.autoApprove": {"/a+b/": false}}' >.vscode/settings.json
    run -1 riegel init --force --import --answers $SOLO
    has "$output" 'lost from'
}
