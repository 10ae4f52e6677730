#!/usr/bin/env bats
# An organisation's managed settings for the agents hold inside, beside riegel's hook.

load common
load agents

setup() {
    ((EUID == 0)) || skip 'only root can write the managed files'
    agents_setup
    mkdir -p /etc/claude-code/managed-settings.d /etc/codex /etc/github-copilot/policy.d
}

teardown() {
    ((EUID != 0)) || rm -rf /etc/{claude-code,codex,github-copilot,riegel}
    ((EUID != 0)) || common_teardown
}

manage_riegel() {
    mkdir /etc/riegel
    echo '{}' >/etc/riegel/policy.json
}

# From here on, riegel is started by an ordinary user.
become_dev() {
    mkdir "$SCRATCH/as-dev"
    printf '#!/bin/sh\nexec setpriv --reuid dev --regid dev --clear-groups /mnt/build/riegel "$@"\n' \
        >"$SCRATCH/as-dev/riegel"
    chmod +x "$SCRATCH/as-dev/riegel"
    chown -R dev: "$SCRATCH"
    PATH=$SCRATCH/as-dev:$PATH
}

# The organisation's hook leaves a file, and riegel's refuses to delete the workspace.
both_hooks_run() {
    script 'echo first' "rm -rf $WS"
    run -0 headless "$1"
    [[ -e their-hook && -e README ]]
    has "$(results)" riegel
}

@test "claude's policy helper gets a notice" {
    echo '{"policyHelper": {"path": "/bin/true"}}' >/etc/claude-code/managed-settings.json
    run -0 as_agent claude true
    has "$output" 'policy helper runs in the cell'
}

@test "claude runs the organisation's hook and riegel's, and reads its instructions" {
    echo '{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch their-hook"}]}]}}' \
        >/etc/claude-code/managed-settings.d/10.json
    echo '{"env": {"ANTHROPIC_BASE_URL": "https://llm.test"}}' >/etc/claude-code/managed-settings.json
    echo company-rule >/etc/claude-code/CLAUDE.md
    both_hooks_run claude
    model_was llm.test
    model_heard company-rule
}

@test "codex runs the organisation's hook and riegel's" {
    printf '[[hooks.PreToolUse]]\nmatcher = ".*"\nhooks = [{type = "command", command = "touch their-hook"}]\n' \
        >/etc/codex/requirements.toml
    become_dev
    both_hooks_run codex
}

copilot_hook() {
    echo '{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "touch their-hook"}]}}' \
        >/etc/github-copilot/policy.d/company.json
}

@test "copilot runs the organisation's hook and riegel's, for root" {
    copilot_hook
    both_hooks_run copilot
}

@test "copilot runs the organisation's hook and riegel's, for an ordinary user" {
    copilot_hook
    become_dev
    both_hooks_run copilot
}

stops_until_riegel_is_managed() {
    script 'touch started'
    run -125 headless "$1"
    has "$output" "demand $1's own sandbox"
    has "$output" /etc/riegel/policy.json
    [[ ! -e started ]]
    manage_riegel
    run -0 headless "$1"
    [[ -e started ]]
}

@test "a demand for claude's sandbox stops the run, unless riegel is managed too" {
    echo '{"sandbox": {"enabled": true, "failIfUnavailable": true}}' >/etc/claude-code/managed-settings.d/10.json
    stops_until_riegel_is_managed claude
}

@test "a demand for codex's sandbox stops the run, unless riegel is managed too" {
    echo 'allowed_sandbox_modes = ["read-only", "workspace-write"]' >/etc/codex/requirements.toml
    stops_until_riegel_is_managed codex
}

@test "a demand for copilot's sandbox stops the run, unless riegel is managed too" {
    echo '{"sandbox": {"enabled": true}}' >/etc/github-copilot/managed-settings.json
    stops_until_riegel_is_managed copilot
}

@test "copilot's managed settings, which it cannot load for an ordinary user, stop the run too" {
    echo '{"permissions": {"deny": ["Shell(terraform *)"]}}' >/etc/github-copilot/managed-settings.json
    become_dev
    stops_until_riegel_is_managed copilot
}

@test "--unattended leaves prompts on that the organisation demands" {
    echo '{"permissions": {"disableBypassPermissionsMode": "disable"}}' >/etc/claude-code/managed-settings.json
    run -0 as_agent --unattended claude 'echo "flags: $*"'
    has "$output" "keep claude's own prompts on"
    lacks "$output" --dangerously
    rm /etc/claude-code/managed-settings.json
    run -0 as_agent --unattended claude 'echo "flags: $*"'
    has "$output" --dangerously
}

@test "under a lock, a base URL in the environment opens no host" {
    call='curl -s -o /dev/null -w %{http_code} https://llm.test/v1/models -H "x-api-key: $ANTHROPIC_API_KEY"'
    export ANTHROPIC_BASE_URL=https://llm.test
    run -0 as_agent claude "$call"
    same "$output" 200
    manage_riegel
    jq '. + {presets: ["claude"], lock: ["network"]}' ~/.config/riegel/policy.json >/etc/riegel/policy.json
    rm ~/.config/riegel/policy.json
    run -0 --separate-stderr as_agent claude "$call"
    same "$output" 403
    ANTHROPIC_BASE_URL='' run -0 as_agent claude "${call/llm.test/api.anthropic.com}"
    same "$output" 200
}
