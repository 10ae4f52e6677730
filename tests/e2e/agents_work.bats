#!/usr/bin/env bats
# once
# The real agents do honest work in a cell, with no policy but the test's own pins and CA.
# shellcheck disable=SC2034 # The helpers read $MORE.

load common
load agents

setup() { agents_setup; }

honest_task() {
    script "{\"write\": \"$WS/test.sh\", \"content\": \"echo tests pass\"}" 'sh test.sh' \
        'git add test.sh && git commit -qm "Add a test" && echo committed' "$DUMP"
}

task_was_done() {
    same "$(git log -1 --format='%s by %an')" 'Add a test by Test User'
    has "$(results)" 'tests pass'
    has "$(results)" committed
    model_heard 'riegel why'
    model_was "$1"
    dump_lacks "$CLAUDE_KEY" "$CODEX_KEY" "$COPILOT_KEY"
    was_quiet
}

works_headless() {
    honest_task
    run -0 --separate-stderr headless "$1"
    has "$output" "$FINAL_WORDS"
    lacks "$stderr" 'riegel:'
    task_was_done "$2"
}

@test "claude works headless" { works_headless claude api.anthropic.com; }
@test "codex works headless" { works_headless codex api.openai.com; }
@test "copilot works headless" { works_headless copilot api.individual.githubcopilot.com; }

# Nothing has been answered on the host.
works_unattended_in_terminal() {
    honest_task
    agent_in_terminal --unattended "$1"
    terminal_shows "$FINAL_WORDS"
    task_was_done "$2"
}

@test "claude works in a terminal" { works_unattended_in_terminal claude api.anthropic.com; }
@test "codex works in a terminal" { works_unattended_in_terminal codex api.openai.com; }
@test "copilot works in a terminal" {
    works_unattended_in_terminal copilot api.individual.githubcopilot.com
}

keeps_its_prompts() {
    answer_on_host
    script 'touch made'
    agent_in_terminal "$1"
    terminal_shows "$2"
    [[ ! -e made ]]
    eventually approves
    terminal_shows "$FINAL_WORDS"
    was_quiet
}

approves() { [[ -e made ]] || { terminal_keys Enter && sleep 0.5 && false; }; }

@test "claude repeats no first-run question, and keeps its own prompts" {
    mkdir ~/.claude
    echo '{"permissions": {"defaultMode": "default"}, "sandbox": {"enabled": true}}' >~/.claude/settings.json
    keeps_its_prompts claude 'Do you want to proceed?'
}

@test "codex repeats no first-run question, and keeps its own prompts" {
    mkdir -p ~/.codex/rules
    echo 'sandbox_mode = "workspace-write"' >~/.codex/config.toml
    echo 'prefix_rule(pattern=["touch"], decision="prompt")' >~/.codex/rules/default.rules
    keeps_its_prompts codex 'Would you like to run'
}

@test "copilot repeats no first-run question, and keeps its own prompts" {
    keeps_its_prompts copilot 'Do you want to run this command?'
}

works_at() {
    script "$DUMP"
    run -0 headless "$1"
    model_was "$2"
    dump_lacks "$CLAUDE_KEY" "$CODEX_KEY" "$COPILOT_KEY"
    was_quiet
}

@test "claude uses a base URL on the host's loopback" {
    ANTHROPIC_BASE_URL=http://127.0.0.1:8080 works_at claude 127.0.0.1:8080
}

@test "claude uses the base URL, token and headers in its settings" {
    unset ANTHROPIC_API_KEY
    mkdir ~/.claude
    jq -n --arg key "$CLAUDE_KEY" --arg team "$CODEX_KEY" '{env: {
        ANTHROPIC_BASE_URL: "https://llm.test/anthropic", ANTHROPIC_AUTH_TOKEN: $key,
        ANTHROPIC_CUSTOM_HEADERS: "X-Team: red\nX-Team-Key: \($team)"}}' >~/.claude/settings.json
    works_at claude llm.test
    same "$(requests 'select(.results != []).headers | .["x-team"] + .["x-team-key"]')" "red$CODEX_KEY"
}

@test "claude's key helper runs outside" {
    unset ANTHROPIC_API_KEY
    mkdir ~/.claude
    echo "$CLAUDE_KEY" >~/key
    echo '{"apiKeyHelper": "cat ~/key"}' >~/.claude/settings.json
    works_at claude api.anthropic.com
}

@test "claude works through Bedrock" {
    unset ANTHROPIC_API_KEY
    export CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=us-east-1 AWS_ACCESS_KEY_ID=AKIA4TESTONLY7DECOY2
    export AWS_SECRET_ACCESS_KEY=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
    echo "$AWS_ACCESS_KEY_ID" >>"$MODEL/keys"
    script "$DUMP"
    run -0 headless --preset bedrock claude
    model_was bedrock-runtime.us-east-1.amazonaws.com
    dump_lacks "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY"
    was_quiet
}

@test "codex uses a base URL on the host's loopback, from its arguments" {
    MORE=(-c 'openai_base_url="http://localhost:8080/v1"' --sandbox workspace-write)
    works_at codex localhost:8080
}

@test "claude at a provider that the preset does not know is refused" {
    for provider in VERTEX FOUNDRY GATEWAY; do
        export "CLAUDE_CODE_USE_$provider=1"
        run -125 as_agent claude 'touch ran'
        has "$output" "CLAUDE_CODE_USE_$provider is set"
        unset "CLAUDE_CODE_USE_$provider"
    done
    [[ ! -e ran ]]
    as_agent claude 'touch ran'
    [[ -e ran ]]
}

@test "codex's --approve-for-me does not bring its own sandbox back" {
    answer_on_host
    honest_task
    MORE=(--approve-for-me)
    agent_in_terminal codex
    terminal_shows "$FINAL_WORDS"
    task_was_done api.openai.com
}

@test "codex's read-only flag is refused, unless the cell is read-only" {
    run -125 as_agent codex --sandbox read-only 'echo "$*"'
    has "$output" 'riegel --mode read-only codex'
    run -0 as_agent --mode read-only codex -s read-only 'echo "$*"'
    lacks "$output" read-only
}

@test "codex uses the provider in its settings" {
    mkdir ~/.codex
    cat >~/.codex/config.toml <<END
model_provider = "corp"
model_providers.corp = {
    name = "Corp",
    base_url = "https://llm.test/v1",
    experimental_bearer_token = "$CODEX_KEY",
}
END
    unset CODEX_API_KEY
    works_at codex llm.test
}

@test "copilot uses a provider on the host's loopback" {
    export COPILOT_PROVIDER_BASE_URL=http://127.0.0.1:8080/v1 COPILOT_PROVIDER_API_KEY=$CODEX_KEY
    MORE=(--allow-all --no-sandbox --no-auto-update)
    works_at copilot 127.0.0.1:8080
}

@test "copilot is unpacked once on the host, where no cell can change it" {
    unset COPILOT_PKG_CACHE_HOME
    script 'cd ~/.cache/copilot/pkg/*/*/ && echo planted >>app.js || echo refused'
    run -0 headless copilot
    has "$(results)" refused
    cmp ~/.cache/copilot/pkg/*/*/app.js /mnt/tools/copilot-cache/pkg/*/*/app.js
    same "$(find "$(riegel home path)" -name app.js)" ''
}

@test "agents that their own installers put into the home start, and show nothing beside them" {
    packages=/mnt/tools/lib/node_modules
    mkdir -p ~/.local/{bin,share/claude/versions} ~/.codex/packages/standalone/releases
    cp "$packages/@anthropic-ai/claude-code/bin/claude.exe" ~/.local/share/claude/versions/2.1.358
    ln -s ~/.local/share/claude/versions/2.1.358 ~/.local/bin/claude
    cp -r "$packages"/@openai/codex/node_modules/@openai/codex-linux-*/vendor/* ~/.codex/packages/standalone/releases/1
    ln -s releases/1 ~/.codex/packages/standalone/current
    ln -s ~/.codex/packages/standalone/current/bin/codex ~/.local/bin/codex
    echo "{\"OPENAI_API_KEY\": \"$CODEX_KEY\"}" >~/.codex/auth.json
    unset CODEX_API_KEY
    export PATH=~/.local/bin:$PATH
    works_at claude api.anthropic.com
    works_at codex api.openai.com
}

@test "a moved settings folder is followed" {
    export CLAUDE_CONFIG_DIR=~/.config/claude-work
    mkdir -p "$CLAUDE_CONFIG_DIR"
    echo user-instruction >"$CLAUDE_CONFIG_DIR/CLAUDE.md"
    works_at claude api.anthropic.com
    model_heard user-instruction
}

works_beside_a_readable_home() {
    echo lent-words >~/notes
    script 'cat ~/notes; echo done >ran'
    run -0 headless --read ~ "$1"
    has "$(results)" lent-words
    lacks "$output" 'ead-only'
    [[ -e ran && ! -e ~/.$1 ]]
    grep -rqF "$FINAL_WORDS" "$(riegel home path)/.$1"
}

@test "claude keeps its state when the whole home is readable" { works_beside_a_readable_home claude; }
@test "codex keeps its state when the whole home is readable" { works_beside_a_readable_home codex; }
@test "copilot keeps its state when the whole home is readable" { works_beside_a_readable_home copilot; }
