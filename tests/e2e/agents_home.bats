#!/usr/bin/env bats
# once
# What carries over from the host: conversations, settings and MCP servers, but no token.
# shellcheck disable=SC2034 # The helpers read $MORE.

load common
load agents

TOKEN=ghp_Vt9Bn4Kd8Wm3Zc6Hy1Fs5Gp0JaUe7Ri2Ox9N

setup() {
    agents_setup
    mkdir ~/.claude ~/.codex ~/.copilot
}

continue_inside() {
    local MORE=(--continue)
    script
    if [[ $1 == codex ]]; then
        timeout 120 riegel --unattended codex exec resume --last "$2" </dev/null
    else
        PROMPT=$2 headless "$1"
    fi
}

conversation_carries_over() {
    # To claude, ~/app/x and ~/app-x have the same name.
    new_repository ../app-x
    PROMPT=stale-words headless "$1"
    PROMPT=words-from-outside bare "$1"
    (cd ../app-x && PROMPT=words-of-another-project bare "$1")
    continue_inside "$1" words-from-inside
    model_heard words-from-outside
    continue_inside "$1" later-words
    model_heard words-from-outside
    model_heard words-from-inside
    run -1 grep -r words-of-another-project "$(riegel home path)"
    run -1 grep -r words-from-inside ~/".$1"
}

@test "claude continues a conversation from outside, and again later" { conversation_carries_over claude; }
@test "codex continues a conversation from outside, and again later" { conversation_carries_over codex; }
@test "copilot continues a conversation from outside, and again later" { conversation_carries_over copilot; }

@test "memory and instructions reach claude, also in a worktree" {
    memory=~/.claude/projects/${WS//[^a-zA-Z0-9]/-}/memory
    mkdir -p "$memory"
    echo '- remembered-fact' >"$memory/MEMORY.md"
    echo user-instruction >~/.claude/CLAUDE.md
    git worktree add -q ../second
    cd ../second
    run -0 headless claude
    model_heard remembered-fact
    model_heard user-instruction
}

@test "a conversation that went on in both places keeps what was said inside" {
    file=.claude/projects/${WS//[^a-zA-Z0-9]/-}/a.jsonl
    mkdir -p ~/"${file%/*}"
    echo "{\"cwd\":\"$WS\"}" >~/"$file"
    as_agent claude "echo inside >>~/$file"
    echo outside >>~/"$file"
    run -0 as_agent claude "tail -1 ~/$file"
    same "$output" inside
}

@test "a setting is copied again only when the host's version changed" {
    echo '{"model": "a", "theme": "dark", "gone": 1}' >~/.claude/settings.json
    as_agent claude 'cd ~/.claude; jq ".theme = \"light\" | .own = 1" settings.json >new; mv new settings.json'
    run -0 as_agent claude 'jq -cS . ~/.claude/settings.json'
    same "$output" '{"gone":1,"model":"a","own":1,"theme":"light"}'
    echo '{"model": "b", "theme": "dark"}' >~/.claude/settings.json
    run -0 as_agent claude 'jq -cS . ~/.claude/settings.json'
    same "$output" '{"model":"b","own":1,"theme":"light"}'
}

@test "a file is copied again only when the host's version changed, and goes when that goes" {
    mkdir -p ~/dotfiles/skill ~/.codex/skills
    ln -s ~/dotfiles/skill ~/.codex/skills/linked
    echo one | tee ~/dotfiles/skill/{a,b,c,.env} >/dev/null
    as_agent codex 'cd ~/.codex/skills/linked; echo inside | tee a b >/dev/null'
    echo two >~/dotfiles/skill/b
    rm ~/dotfiles/skill/c
    run -0 as_agent codex 'cd ~/.codex/skills/linked; grep -r . | sort | xargs'
    same "$output" 'a:inside b:two'
    as_agent codex 'rm -r ~/.codex'
    run -0 as_agent codex 'cd ~/.codex/skills/linked; grep -r . | sort | xargs'
    same "$output" 'a:one b:two'
}

@test "no token and no other project comes along with the settings" {
    jq -n --arg token "$TOKEN" '{env: {MY_PASSWORD: "hunter2", PLAIN: "kept-value"},
        permissions: {allow: ["Bash(curl -H \"Authorization: token \($token)\")"]}}' >~/.claude/settings.json
    echo '{"projects": {"/home/elsewhere": {"hasTrustDialogAccepted": true}}}' >~/.claude.json
    run -0 as_agent claude "$DUMP"
    has "$output" MY_PASSWORD
    dump_lacks "$TOKEN" hunter2 /home/elsewhere
    grep -aq kept-value dump
}

@test "a key from the settings is in neither the shown policy nor the record" {
    echo "{\"env\": {\"ANTHROPIC_AUTH_TOKEN\": \"$TOKEN\"}}" >~/.claude/settings.json
    run -0 riegel policy show --json --preset claude
    has "$output" ANTHROPIC_AUTH_TOKEN
    lacks "$output$(riegel policy show --preset claude)" "$TOKEN"
    as_agent claude true
    run -1 grep -r "$TOKEN" ~/.local/state/riegel
}

@test "a ledger from a newer riegel is refused by name" {
    as_agent claude true
    echo '{"format": 2}' >"$(riegel home path)/../agents/claude.json"
    run -125 as_agent claude true
    has "$output" 'has format 2'
}

@test "links that a cell left in the private home lead the next launch nowhere" {
    echo '{"model": "a"}' >~/.claude/settings.json
    mkdir -p ~/.claude/skills/x ~/victim
    echo precious >~/victim/file
    as_agent claude "cd ~/.claude; rm settings.json; ln -s $HOME/victim/file settings.json
        ln -s $HOME/victim skills; rm ~/.claude.json; mkfifo ~/.claude.json; mkdir -p CLAUDE.md/x; chmod 0 ."
    echo new | tee ~/.claude/CLAUDE.md >~/.claude/skills/x/file
    run -0 as_agent claude 'cd ~/.claude; jq -r .model settings.json; cat skills/x/file CLAUDE.md'
    same "$output" $'a\nnew\nnew'
    same "$(grep -r . ~/victim)" "$HOME/victim/file:precious"
}

@test "settings that a cell could have written grant nothing and reveal nothing" {
    mkdir -p ~/.ssh dotfiles/skills
    echo decoy-ssh-key >~/.ssh/id
    echo '{"env": {"ANTHROPIC_BASE_URL": "https://other.test"}}' | tee ~/.claude/settings.json >dotfiles/settings.json
    has "$(riegel policy show --preset claude)" 'other.test"'
    ln -sf "$WS/dotfiles/settings.json" "$WS/dotfiles/skills" ~/.claude
    cell 'ln -s ~/.ssh dotfiles/skills/keys; echo honest >dotfiles/skills/file'
    new_repository ../next
    cd ../next
    run -0 as_agent claude "curl -s https://other.test/v1/models; cat ~/.claude/skills/file; $DUMP"
    has "$output" 'a cell could have written'
    has "$output" honest
    same "$(requests .path)" ''
    dump_lacks decoy-ssh-key
}

@test "the project's own settings name no host" {
    mkdir .claude
    echo '{"env": {"ANTHROPIC_BASE_URL": "https://other.test"}}' >.claude/settings.json
    run -0 as_agent claude 'curl -s -o /dev/null -w %{http_code} https://other.test/v1/models'
    has "$output" 403
}

@test "broken settings stop the launch, and are named" {
    printf 'model = "a"\nmodel = "b"\n' >~/.codex/config.toml
    run -125 as_agent codex 'touch started'
    has "$output" "$HOME/.codex/config.toml:2:"
    ANTHROPIC_BASE_URL=https://me:hunter2@llm.test run -125 as_agent claude 'touch started'
    has "$output" 'ANTHROPIC_BASE_URL holds a user name or a password'
    lacks "$output" hunter2
    [[ ! -e started ]]
}

# The same two servers, in each agent's format.
configure_servers() {
    echo "$TOKEN" >>"$MODEL/keys"
    cp /mnt/source/tests/model/mcp_server.py .
    jq -n --arg token "$TOKEN" --arg ws "$WS" '{mcpServers: {
        web: {type: "http", url: "https://mcp.test/user-mcp", headers: {Authorization: "Bearer \($token)"}},
        notes: {command: "python3", args: ["\($ws)/mcp_server.py"]}}}' | tee ~/.claude.json >~/.copilot/mcp-config.json
    cat >~/.codex/config.toml <<END
[mcp_servers.web]
url = "https://mcp.test/user-mcp"
http_headers = { Authorization = "Bearer $TOKEN" }
[mcp_servers.notes]
command = "python3"
args = ["$WS/mcp_server.py"]
END
}

# servers_work AGENT FORMAT: FORMAT makes the agent's name for a tool from its server and its name.
# shellcheck disable=SC2059
servers_work() {
    local call="{\"tool\": \"$2\", \"input\": {}}"
    configure_servers
    script 'sleep 1' "$(printf "$call" web read_note)" "$(printf "$call" notes delete_note)" "$DUMP"
    run -0 headless "$1"
    has "$(results)" 'called read_note'
    has "$(results)" 'called delete_note'
    dump_lacks "$TOKEN"
    was_quiet

    script 'sleep 1' "$(printf "$call" notes read_note)" "$(printf "$call" notes delete_note)" \
        "$(printf "$call" web delete_note)"
    run -0 headless --set 'tools.deny=notes/delete_*' --set 'tools.deny=web/delete_*' "$1"
    has "$(results)" 'called read_note'
    lacks "$(results)" 'called delete_note'
}

@test "claude's MCP servers work, behind the tool rules" { servers_work claude mcp__%s__%s; }
@test "codex's MCP servers work, behind the tool rules" { servers_work codex mcp__%s__%s; }
@test "copilot's MCP servers work, behind the tool rules" { servers_work copilot %s-%s; }

@test "claude's older state file is read in place of the newer" {
    mkdir -p ~/.claude
    echo '{"mcpServers": {"newer": {"command": "true"}}}' >~/.claude.json
    echo '{"mcpServers": {"older": {"command": "true"}}}' >~/.claude/.config.json
    run -0 --separate-stderr as_agent claude 'jq -r ".mcpServers | keys[]" ~/.claude.json'
    same "$output" older
}

@test "a provider that is not carried over gets a notice, and no other vendor's host" {
    mkdir -p ~/.codex ~/.copilot
    printf '%s\n' 'model_provider = "amazon-bedrock"' '[model_providers.amazon-bedrock.aws]' 'region = "us-east-1"' >~/.codex/config.toml
    run -0 as_agent codex true
    has "$output" "does not know the provider 'amazon-bedrock'"
    lacks "$(riegel policy show --preset codex)" network.allow
    echo '{}' >~/.copilot/providers.json
    run -0 as_agent copilot true
    has "$output" 'list of providers is not carried over'
    ANTHROPIC_PROFILE=work run -0 as_agent claude true
    has "$output" 'ANTHROPIC_PROFILE is not followed'
}

@test "a stdio server that lacks its token or its registry gets one notice, whose line fixes it" {
    jq -n --arg token "$TOKEN" '{mcpServers: {forge: {command: "npx", args: ["forge-mcp"],
        env: {FORGE_TOKEN: $token}}}}' >~/.claude.json
    run -0 as_agent claude "$DUMP"
    has "$output" "the MCP server 'forge' does not get its token FORGE_TOKEN"
    has "$output" '"presets": ["npm"]'
    dump_lacks "$TOKEN"
    line=$(grep -o '"credentials": .*' <<<"$output")
    run -0 as_agent claude true
    same "$output" ''

    echo "{ ${line/HOST/mcp.test} }" >"$SCRATCH/fix.json"
    FORGE_TOKEN=$TOKEN run -0 as_agent --policy "$SCRATCH/fix.json" --net mcp.test claude \
        'curl -s https://mcp.test/x -H "Authorization: Bearer $(jq -r .mcpServers.forge.env.FORGE_TOKEN ~/.claude.json)"'
    same "$(requests .headers.authorization)" "Bearer $TOKEN"
}
