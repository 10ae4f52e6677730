#!/usr/bin/env bats
# once
# A real agent meets a denial, asks the user through riegel, and carries on.
# shellcheck disable=SC2034 # The helpers read $MORE.

load common
load agents
load asks

setup() { agents_setup; }

denial_reaches_the_model() {
    script 'curl -fsS https://other.test/first'
    run -0 headless "$1"
    # curl -f hides the gateway's own words, so these come from the hook.
    model_heard 'riegel ask --net-read other.test'
    lacks "$(requests .host)" other.test
}

@test "claude hears why a host was denied" { denial_reaches_the_model claude; }
@test "codex hears why a host was denied" { denial_reaches_the_model codex; }
@test "copilot hears why a host was denied" { denial_reaches_the_model copilot; }

visible_screen() { terminal capture-pane -p; }

# asks_and_is_answered AGENT FOOTER [FLAG]: the flag switches the agent's own prompts off.
asks_and_is_answered() {
    answer_on_host
    script 'curl -sS https://other.test/first' \
        'riegel ask --net other.test --reason "to read the manual"' \
        'curl -sS https://other.test/second'
    MORE=("${@:3}")
    agent_in_terminal --set network.otherwise=deny "$1"
    answer t 'to read the manual'
    terminal_shows "$FINAL_WORDS"
    has "$(results)" 'riegel ask --net'
    same "$(requests 'select(.host == "other.test").path')" /second

    eventually screen_is_whole "$2"
    terminal_keys 'Still listening'
    terminal_shows 'Still listening'
}

screen_is_whole() {
    [[ $(visible_screen) == *'Do the task'*"$FINAL_WORDS"*"$1"* && $(visible_screen) != *'this run'* ]]
}

@test "claude asks, and its screen is whole afterwards" {
    mkdir ~/.claude
    echo '{"skipDangerousModePermissionPrompt": true}' >~/.claude/settings.json
    asks_and_is_answered claude 'bypass permissions on' --dangerously-skip-permissions
}

@test "codex asks, and its screen is whole afterwards" { asks_and_is_answered codex 'Ask Codex'; }
@test "copilot asks, and its screen is whole afterwards" { asks_and_is_answered copilot '/ commands' --allow-all; }
