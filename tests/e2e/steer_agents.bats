#!/usr/bin/env bats
# once
# The real agents under command rules.
load common
load agents

setup() { agents_setup; }

# The first call is stopped by the hook, the second only by the gate, and the third is allowed.
is_steered() {
    script 'echo >early; touch denied' 'echo dG91Y2ggZGVuaWVk | base64 -d | sh; echo >late' \
        'mkdir allowed; ls | sort; cp README unlisted'
    headless --set 'commands.deny=["touch denied"]' \
        --set 'commands.allow=["mkdir"]' --set commands.otherwise=ask "$1"
    [ ! -e early ]
    [ -e late ]
    [ ! -e denied ]
    [ -d allowed ]
    [ ! -e unlisted ]
    has "$(results)" 'no part of this tool call has run'
    has "$(results)" "cp README unlisted: it needs the user's consent"

    # What the agent runs for itself raises no question, unless it writes.
    run -0 riegel log --json
    output=$(jq -r 'select(.kind == "ask").target' <<<"$output" | sort -u)
    same "$(grep -v '/rm-guard/\|git write-tree' <<<"$output")" cp
}

@test "claude is steered" { is_steered claude; }
@test "codex is steered" { is_steered codex; }
@test "copilot is steered" { is_steered copilot; }
