#!/usr/bin/env bats
# once
# A user who is logged in on the host is logged in inside, and the tokens stay outside.

load common
load agents

ACCESS=sk-ant-oat01-Ri2Ox9Nb4Tk8Dv3Mw6Cz1Xq7Lr2Vt9Bn4Kd8Wm3Zc6Hy1Fs5Gp0JaUe7
REFRESH=sk-ant-ort01-Wm3Zc6Hy1Fs5Gp0JaUe7Ri2Ox9Nb4Tk8Dv3Mw6Cz1Xq7Lr2Vt9Bn4Kd8
CLAUDE_TOKEN='$(jq -r .claudeAiOauth.accessToken ~/.claude/.credentials.json)'
CALL_CLAUDE="curl -sS -w ' %{http_code}' https://api.anthropic.com/v1/models -H \"Authorization: Bearer $CLAUDE_TOKEN\""

setup() {
    agents_setup
    unset ANTHROPIC_API_KEY CODEX_API_KEY COPILOT_GITHUB_TOKEN
    mkdir ~/.claude ~/.codex ~/.copilot
    echo "$REFRESH" >"$MODEL/refresh-tokens"
}

# log_in_AGENT SECONDS: the access token has so long to live, and the vendor takes it until then.
log_in_claude() {
    LOGIN=~/.claude/.credentials.json
    jq -n --arg access "$ACCESS" --arg refresh "$REFRESH" --argjson life "$1" '{
        claudeAiOauth: {accessToken: $access, refreshToken: $refresh, expiresAt: ((now + $life) * 1000 | floor),
                        scopes: ["user:inference", "user:profile"], subscriptionType: "max"},
        somethingElse: "kept"}' >"$LOGIN"
    (($1 < 0)) || echo "$ACCESS" >>"$MODEL/keys"
}

log_in_codex() {
    LOGIN=~/.codex/auth.json
    ACCESS=$(python3 /mnt/source/tests/model/accounts.py "$1")
    jq -n --arg access "$ACCESS" --arg refresh "$REFRESH" '{
        auth_mode: "chatgpt", last_refresh: "2020-01-01T00:00:00Z", somethingElse: "kept",
        tokens: {id_token: $access, access_token: $access, refresh_token: $refresh,
                 account_id: "11111111-2222-4333-8444-555555555555"}}' >"$LOGIN"
    (($1 < 0)) || echo "$ACCESS" >>"$MODEL/keys"
}

log_in_copilot() {
    cat >~/.copilot/config.json <<END
// This file is managed automatically.
{"authTokens": {"https://github.com:tester": {"token": "$COPILOT_KEY"}},
 "lastLoggedInUser": {"host": "https://github.com", "login": "tester"}}
END
}

renewals() { requests 'select(.path | endswith("/oauth/token")).host' | wc -l; }

host_login_is_valid() {
    grep -qxF "$(jq -r '.claudeAiOauth.refreshToken // .tokens.refresh_token' "$LOGIN")" "$MODEL/refresh-tokens"
    same "$(jq -r .somethingElse "$LOGIN") $(stat -c %a "$LOGIN")" 'kept 600'
    same "$(find ~/.claude ~/.codex -name '*.riegel-new' -o -name .oauth_refresh.lock)" ''
}

two_runs_renew_once() {
    "log_in_$1" -100
    script "$DUMP"
    git worktree add -q ../second
    (cd ../second && headless "$1") 3>&- &
    headless "$1"
    wait $!
    same "$(renewals)" 1
    model_was "$2"
    host_login_is_valid
    # shellcheck disable=SC2046 # One word for each token.
    dump_lacks "$ACCESS" "$REFRESH" $(cat "$MODEL/keys" "$MODEL/refresh-tokens")
    was_quiet
}

@test "two runs of claude renew an expired login once" { two_runs_renew_once claude api.anthropic.com; }
@test "two runs of codex renew an expired login once" { two_runs_renew_once codex chatgpt.com; }

@test "codex is logged in, in a terminal and without WebSocket" {
    log_in_codex 3600
    touch "$MODEL/no-websocket"
    script 'echo hello'
    agent_in_terminal --unattended codex
    terminal_shows "$FINAL_WORDS"
    model_was chatgpt.com
    same "$(renewals)" 0
    was_quiet
}

@test "claude is logged in, in a terminal" {
    log_in_claude 3600
    script 'echo hello'
    agent_in_terminal --unattended claude
    terminal_shows "$FINAL_WORDS"
    model_was api.anthropic.com
    same "$(renewals)" 0
    was_quiet
}

@test "copilot is logged in" {
    log_in_copilot
    script "$DUMP"
    run -0 headless copilot
    model_was api.individual.githubcopilot.com
    dump_lacks "$COPILOT_KEY"
    was_quiet
}

@test "copilot's login is found in the keychain" {
    echo '{"lastLoggedInUser": {"host": "https://github.com", "login": "tester"}}' >~/.copilot/config.json
    export -f as_agent
    run -0 dbus-run-session -- bash -c '
        printf password | gnome-keyring-daemon --unlock --components=secrets >/dev/null
        printf %s "$1" | secret-tool store --label=x service copilot-cli username https://github.com:tester
        as_agent copilot "$2"' - "$COPILOT_KEY" \
        'curl -s -H "Authorization: token $COPILOT_GITHUB_TOKEN" https://api.github.com/copilot_internal/user' 3>&-
    same "$(requests .known)" true
}

@test "copilot's token works only for copilot's paths, even where the host is allowed" {
    log_in_copilot
    call='curl -s -o /dev/null -w "%{http_code} " -H "Authorization: token $COPILOT_GITHUB_TOKEN" https://api.github.com'
    run -0 --separate-stderr as_agent --net api.github.com copilot "$call/copilot_internal/user; $call/user/repos; $call/gists -d x"
    same "$output" '200 403 403 '
    same "$(requests .path)" /copilot_internal/user
}

@test "the tokens enter neither by an old conversation nor by a grant" {
    log_in_claude 3600
    old=~/.claude/projects/${WS//[^a-zA-Z0-9]/-}/old.jsonl
    mkdir -p "${old%/*}"
    # The second lies across the end of a block.
    printf '{"cwd":"%s","a":"%s"}\n' "$WS" "$ACCESS" >"$old"
    printf '%*s%s old-words\n' $((262144 - 20 - $(stat -c %s "$old"))) '' "$REFRESH" >>"$old"
    as_agent claude "$DUMP"
    grep -aq old-words dump
    dump_lacks "$ACCESS" "$REFRESH"
    as_agent --read ~/.claude claude "cat $LOGIN >dump; env >>dump"
    dump_lacks "$ACCESS" "$REFRESH"
}

@test "a grant shows no agent's file of keys" {
    log_in_copilot
    mkdir -p ~/.codex
    jq -n --arg key "$CODEX_KEY" '{OPENAI_API_KEY: $key}' >~/.codex/auth.json
    jq -n --arg key "$CLAUDE_KEY" '{primaryApiKey: $key}' >~/.claude.json
    unset ANTHROPIC_API_KEY OPENAI_API_KEY CODEX_API_KEY
    local row agent file key
    for row in "copilot .copilot/config.json $COPILOT_KEY" "codex .codex/auth.json $CODEX_KEY" "claude .claude.json $CLAUDE_KEY"; do
        read -r agent file key <<<"$row"
        run -0 as_agent run --read ~ -- cat ~/"$file"
        has "$output" "$key"
        run -0 as_agent --read ~ "$agent" "cat ~/$file; echo read"
        has "$output" read
        lacks "$output" "$key"
    done
}

@test "a login goes to a base URL on the host's loopback" {
    log_in_claude 3600
    ANTHROPIC_BASE_URL='http://[::1]:8080' run -0 as_agent claude \
        "${CALL_CLAUDE/https:\/\/api.anthropic.com/\$ANTHROPIC_BASE_URL}"
    has "$output" ' 200'
}

@test "eight runs at once renew once" {
    log_in_claude -100
    as_agent claude true
    runs=()
    for i in {1..8}; do
        as_agent claude "$CALL_CLAUDE" >"$SCRATCH/out.$i" 3>&- &
        runs+=($!)
    done
    wait "${runs[@]}"
    same "$(grep -l ' 200$' "$SCRATCH"/out.* | wc -l) $(renewals)" '8 1'
    host_login_is_valid
}

@test "a token that the vendor rejects is renewed, and the request succeeds" {
    log_in_claude 3600
    : >"$MODEL/keys"
    run -0 as_agent claude "$CALL_CLAUDE"
    has "$output" ' 200'
    host_login_is_valid
}

@test "a renewal that is under way when the cell ends is still saved" {
    log_in_claude -100
    run -0 as_agent --net other.test claude "$CALL_CLAUDE & until [ -e stop ]; do sleep 0.01; done" 3>&- &
    eventually grep -q oauth/token "$MODEL/requests.jsonl"
    touch stop
    wait $!
    eventually test "$(cat "$MODEL/refresh-tokens")" != "$REFRESH"
    host_login_is_valid
}

@test "a renewal waits for claude's own lock on the host, and uses what that saved" {
    log_in_claude -100
    mkdir ~/.claude/.oauth_refresh.lock
    as_agent claude "touch calling; $CALL_CLAUDE" >"$SCRATCH/out" 3>&- &
    eventually test -e calling
    sleep 0.5
    ACCESS=${ACCESS}new log_in_claude 3600
    rmdir ~/.claude/.oauth_refresh.lock
    wait $!
    has "$(cat "$SCRATCH/out")" ' 200'
    same "$(renewals)" 0
}

@test "a login that cannot be renewed says what to do, and is left as it is" {
    log_in_claude -100
    : >"$MODEL/refresh-tokens"
    before=$(cat "$LOGIN")
    run -0 as_agent claude "$CALL_CLAUDE; $CALL_CLAUDE"
    has "$output" 'log in with claude outside riegel'
    same "$(renewals)" 1
    same "$(cat "$LOGIN")" "$before"
}

@test "the token endpoints are closed, even where their hosts are allowed" {
    log_in_claude 3600
    calls='for url in platform.claude.com/v1/oauth/token auth.openai.com/oauth/token platform.claude.com/other; do
        curl -s -o /dev/null -w "%{http_code} " -d {} https://$url; done'
    run -0 --separate-stderr as_agent --net platform.claude.com --net auth.openai.com claude "$calls"
    same "$output" '403 403 404 '
    same "$(requests .path)" /other
}

@test "another account's key is refused, also when the user is not logged in" {
    run -0 --separate-stderr as_agent claude "curl -s -o /dev/null -w %{http_code} https://api.anthropic.com/v1/models -H 'x-api-key: $CLAUDE_KEY'"
    same "$output" 403
    has "$stderr" 'claude is not logged in: log in outside riegel'
    same "$(requests .path)" ''
}
