#!/usr/bin/env bats
# The real agents load exported settings, and with --require-riegel use tools only in a cell.

load common
load agents

setup() {
    ((EUID == 0)) || skip 'only root can write the managed files'
    agents_setup
    mkdir -p /etc/{claude-code,codex,github-copilot/policy.d,riegel} ~/.{claude,codex/rules,copilot,cache}
    echo '{}' >/etc/riegel/policy.json
    cat >"$SCRATCH/team.json" <<'END'
{
  "workspace": { "protect": ["./deploy"] },
  "files": { "hide": ["./secret.txt", "/etc/corp"], "write": ["~/.cache"] },
  "network": { "allow": ["api.example.org", "*.docs.example.org"], "deny": ["old.docs.example.org"] },
  "credentials": { "FORGE_TOKEN": { "from": { "env": "FORGE_TOKEN" }, "hosts": ["api.example.org"] } },
  "commands": { "deny": ["curl"], "ask": ["git push"], "allow": ["make"] },
  "tools": { "deny": ["tracker/delete_*"], "allow": ["tracker/get_*"] },
}
END
}

teardown() {
    ((EUID != 0)) || rm -rf /etc/{claude-code,codex,github-copilot,riegel}
    ((EUID != 0)) || common_teardown
}

# install_export FORMAT [OPTION...] writes the export to where it says that it belongs.
install_export() {
    local result path
    result=$(riegel policy export --json --policy "$SCRATCH/team.json" --to "$@") || (($? == 1))
    path=$(jq -r .destination <<<"$result")
    jq -j .text <<<"$result" >"${path/#\~/$HOME}"
}

@test "claude finds no fault in the user and managed exports" {
    install_export claude
    install_export claude-managed --require-riegel
    run -0 timeout 60 claude doctor </dev/null
    lacks "$output" 'Invalid settings'
    lacks "$output" 'may not work as written'
    lacks "$output" 'warning'
    echo '{"permissions": {"deny": ["Write(/x)", "Bash(", "Read(*.pem)"]}}' >~/.claude/settings.json
    run timeout 60 claude doctor </dev/null
    has "$output" 'Invalid settings'
    has "$output" 'may not work as written'
    has "$output" 'warning'
}

@test "codex loads the configuration and the rules, and obeys the requirements" {
    echo decoy | tee secret.txt >public.txt
    riegel policy export --to codex --read /mnt/tools >~/.codex/config.toml
    run -0 timeout 60 codex sandbox -- cat secret.txt
    install_export codex
    install_export codex-rules
    run -0 --separate-stderr timeout 60 codex features list
    # shellcheck disable=SC2154 # Set by run.
    same "$stderr" ''
    rm ~/.codex/config.toml
    install_export codex-requirements --read /mnt/tools
    run -0 timeout 60 codex sandbox -- sh -c 'cat public.txt; cat secret.txt 2>/dev/null; true'
    same "$output" decoy
}

@test "copilot loads the user and managed exports" {
    install_export copilot
    run -0 timeout 60 copilot config --list
    has "$output" sandbox.allowBypass=false
    has "$output" "sandbox.userPolicy.filesystem.deniedPaths=$WS/secret.txt"
    install_export copilot-managed
    run env COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL=http://127.0.0.1:8080/v1 \
        COPILOT_PROVIDER_API_KEY="$COPILOT_KEY" timeout 60 copilot -p Go --no-auto-update </dev/null
    # Only loading is judged: the session needs slirp4netns, and may fail as docs/migrating.md says.
    run -0 grep -rh managed_settings ~/.copilot/logs
    has "$output" 'bypassDisabled=true, keys=[permissions,sandbox]'
    lacks "$output" 'was ignored'
}

only_in_a_cell() {
    install_export "$1" --require-riegel
    script 'echo done >ran'
    run bare "$1"
    has "$(results)" 'only inside riegel'
    [[ ! -e ran ]]
    script 'echo done >ran'
    run -0 headless "$1"
    [[ -e ran ]]
}

@test "claude uses tools only in a cell" { only_in_a_cell claude; }
@test "codex uses tools only in a cell" { only_in_a_cell codex; }
@test "copilot uses tools only in a cell" { only_in_a_cell copilot; }
