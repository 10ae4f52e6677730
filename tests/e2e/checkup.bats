#!/usr/bin/env bats
load common

setup() {
    common_setup
    mkdir -p "$SCRATCH/bin" ~/.claude ~/.codex ~/.copilot .vscode
    # Without the agents that other tests use.
    export PATH=$SCRATCH/bin:/mnt/build:/usr/bin:/bin
    TOKEN=ghp_$(printf 'decoy%s' 1 2 3 4 5 6)
}

# Prints "KIND FILE:LINE" for each finding.
found() {
    riegel checkup --json |
        jq -r '.findings[] | "\(.kind) \(.file | split("/") | last):\(.line)"' | sort -u | xargs -d '\n'
}

program() {
    { echo '#!/bin/sh' && cat; } >"$SCRATCH/bin/$1"
    chmod +x "$SCRATCH/bin/$1"
}

@test "a machine with sound settings has no findings" {
    cat >~/.claude/settings.json <<'END'
{"sandbox": {"enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false,
  "credentials": {"envVars": [{"name": "GITHUB_TOKEN", "mode": "deny"}]}}}
END
    echo 'shell_environment_policy.inherit = "core"' >~/.codex/config.toml
    echo '{"editor.tabSize": 4}' >.vscode/settings.json
    echo "TOKEN=ghp_$(printf 'x%.0s' {1..36})" >.env.example
    run -0 riegel checkup
    has "$output" '0 findings'
    lacks "$output" 'not checked'
}

@test "Claude Code's risks are found at their lines" {
    cat >~/.claude/settings.json <<'END'
{"permissions": {
  "defaultMode": "bypassPermissions",
  "allow": ["Bash", "WebFetch(domain:*)"],
  "deny": ["Write(./deploy/**)"]},
 "sandbox": {"enabled": true,
  "allowUnsandboxedCommands": true},
 "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}
END
    echo '{"mcpServers": {"db": {"command": "db"}, "far": {"url": "https://a.example"}}}' >.mcp.json
    run found
    for finding in bypass:2 auto-approve:3 open-network:3 dead-rule:4 unsandboxed-retry:6 hook:7 \
        fails-open:null environment:null; do
        has "$output" "${finding%:*} settings.json:${finding#*:}"
    done
    has "$output" 'mcp-server .mcp.json:1'
    run -1 riegel checkup
    has "$output" 'fix: "permissions": { "defaultMode": "default" }'
    lacks "$output" "'far'"
}

@test "the risks of Codex, Copilot, srt and VS Code are found" {
    printf '%s\n' '# sandbox_mode = "read-only"' 'sandbox_mode = "danger-full-access"' \
        '[sandbox_workspace_write]' 'network_access = true' '[mcp_servers.db]' 'command = "db"' \
        >~/.codex/config.toml
    printf '{\n"defaultPermissionMode": "allow-all"}' >~/.copilot/settings.json
    printf '{ // mine\n\n"chat.tools.global.autoApprove": true,}' >.vscode/settings.json
    echo '{"network": {"allowAllUnixSockets": true}}' >~/.srt-settings.json
    run found
    for finding in 'bypass config.toml:2' 'open-network config.toml:4' 'mcp-server config.toml:5' \
        'environment config.toml' 'bypass settings.json:2' 'auto-approve settings.json:3' \
        'sandbox-off settings.json' 'sandbox-weak .srt-settings.json:1'; do
        has "$output" "$finding"
    done
}

@test "an agent without a shim can read credentials, until a rule or a shim stops it" {
    program claude <<<"touch $SCRATCH/ran"
    mkdir ~/.aws
    echo decoy >~/.aws/credentials
    same "$(found)" 'credential-file credentials:null no-shim claude:null sandbox-off settings.json:null'
    echo '{"permissions": {"deny": ["Read(~/.aws/**)"]}}' >~/.claude/settings.json
    lacks "$(found)" credential-file
    echo '{}' >~/.claude/settings.json
    riegel shim install
    PATH=~/.local/share/riegel/shims:$PATH
    run -0 riegel checkup
    chmod o+x "$SCRATCH"
    run -1 riegel checkup
    has "$output" 'chmod 600'
    [[ ! -e $SCRATCH/ran ]]
}

@test "secrets are found in files and history, and never printed" {
    printf 'a\ntoken = "%s"\n' "$TOKEN" >old.py
    git add old.py && git commit -qm add && git rm -q old.py && git commit -qm remove
    git gc -q
    git remote add origin "https://$TOKEN@a.example/x"
    echo 'PASSWORD=decoyword' >.env
    echo "$TOKEN" >"$TOKEN.txt"
    echo "{\"mcpServers\": {\"$TOKEN\": {\"command\": \"db --password decoyword\"}}}" >.mcp.json
    echo '{"key": decoyword}' >~/.copilot/settings.json
    echo 'key = decoyword' >~/.codex/config.toml
    echo '{"permissions": {"deny": ["Write(decoyword)"]}}' >~/.claude/settings.json
    run found
    for finding in 'secret-in-history old.py:2' 'secret .env:null' 'secret config:' \
        'malformed settings.json:1' 'malformed config.toml:1' dead-rule; do
        has "$output" "$finding"
    done
    lacks "$output $(riegel checkup 2>&1) $(riegel checkup --json 2>&1)" decoy
}

@test "history is read in a linked worktree of a SHA-256 repository" {
    git init -q --object-format=sha256 ../new
    echo "$TOKEN" >../new/key
    git -C ../new add key && git -C ../new commit -qm add
    git -C ../new worktree add -q ../linked
    cd ../linked
    has "$(found)" 'secret-in-history key:1'
}

@test "the repository's configuration, links and pipes steer nothing" {
    echo '* diff=x' >.gitattributes
    program planted <<<"touch $SCRATCH/ran"
    git config core.fsmonitor "$SCRATCH/bin/planted"
    git config diff.x.textconv "$SCRATCH/bin/planted"
    echo "$TOKEN" >"$SCRATCH/outside"
    ln -s "$SCRATCH/outside" link
    mkfifo pipe .mcp.json
    run -0 timeout 60 riegel checkup
    [[ ! -e $SCRATCH/ran ]]
    git log -p >/dev/null # control
    [[ -e $SCRATCH/ran ]]
}

@test "gitleaks sees only copies, and its failure is named" {
    # A stand-in: neither Debian 12 nor conda-forge packages gitleaks.
    program gitleaks <<'END'
for report; do :; done
[ ! -e .gitleaks.toml ] && [ ! -e .git ] || exit 3
printf '[{"File": "%s", "StartLine": 1, "RuleID": "odd", "Secret": "decoy"}]' \
    "$(/bin/grep -l decoy ./*)" >"$report"
END
    echo decoy >odd.txt
    echo '[allowlist]' >.gitleaks.toml
    same "$(found)" 'secret odd.txt:1'
    lacks "$(riegel checkup)" decoy
    same "$(ls ~/.local/state/riegel/scratch)" ''
    program gitleaks <<<'exit 3'
    has "$(riegel checkup)" 'not checked: with gitleaks, anything: it exited with 3'
}
