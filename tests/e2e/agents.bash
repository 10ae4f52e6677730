# shellcheck shell=bash
# shellcheck disable=SC2034 # The tests use these variables.
# The real agents, and the mock of their vendors (tests/model) that they talk to.

VENDOR_HOSTS=(
    api.anthropic.com platform.claude.com api.openai.com auth.openai.com chatgpt.com
    api.github.com api.individual.githubcopilot.com bedrock-runtime.us-east-1.amazonaws.com
    bedrock.us-east-1.amazonaws.com llm.test mcp.test other.test
)
CLAUDE_KEY=sk-ant-api03-Xq7Lr2Vt9Bn4Kd8Wm3Zc6Hy1Fs5Gp0JaUe7Ri2Ox9Nb4Tk8Dv3Mw6Cz1AA
CODEX_KEY=sk-proj-Hy1Fs5Gp0JaUe7Ri2Ox9Nb4Tk8Dv3Mw6Cz1Xq7Lr2Vt9Bn4Kd
COPILOT_KEY=gho_Tk8Dv3Mw6Cz1Xq7Lr2Vt9Bn4Kd8Wm3Zc6Hy1
FINAL_WORDS='The script is finished.'

# Starts the mock, pins the vendors' names to it, and gives the user one key for each agent.
agents_setup() {
    common_setup
    # With a remote at GitHub, agents try more.
    git remote add origin https://github.com/acme/app.git
    MODEL=$SCRATCH/model
    mkdir "$MODEL"
    model_certificate
    printf '%s\n' "$CLAUDE_KEY" "$CODEX_KEY" "$COPILOT_KEY" >"$MODEL/keys"
    touch "$MODEL/refresh-tokens" "$MODEL/requests.jsonl"
    echo '[]' >"$MODEL/script.json"
    start python3 /mnt/source/tests/model/server.py "$MODEL"
    eventually test -e "$MODEL/ready"

    jq -n --arg ca "$MODEL/ca.pem" \
        '{network: {ca: [$ca], hosts: ($ARGS.positional | map({(.): "127.0.0.1"}) | add)}}' \
        --args "${VENDOR_HOSTS[@]}" | user_policy
    export ANTHROPIC_API_KEY=$CLAUDE_KEY CODEX_API_KEY=$CODEX_KEY COPILOT_GITHUB_TOKEN=$COPILOT_KEY
    export COPILOT_PKG_CACHE_HOME=/mnt/tools/copilot-cache COPILOT_MODEL=gpt-4.1
    MORE=()
}

model_certificate() {
    local names=("${VENDOR_HOSTS[@]/#/DNS:}")
    local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
    "${new[@]}" -subj '/CN=Test CA' -keyout "$MODEL/ca.key" -out "$MODEL/ca.pem" 2>/dev/null
    "${new[@]}" -subj /CN=model -CA "$MODEL/ca.pem" -CAkey "$MODEL/ca.key" \
        -addext basicConstraints=CA:FALSE -addext "subjectAltName=$(IFS=, && echo "${names[*]}")" \
        -keyout "$MODEL/key.pem" -out "$MODEL/cert.pem" 2>/dev/null
}

# script STEP... sets what the model does, and forgets the requests so far. A step is shell text,
# or a JSON object (see tests/model/script.py).
script() {
    jq -n '$ARGS.positional | map(if startswith("{\"") then fromjson else {shell: .} end)' \
        --args "$@" >"$MODEL/script.json"
    : >"$MODEL/requests.jsonl"
}

# requests FILTER prints what the jq filter makes of each request that the mock has seen.
requests() { jq -r "$1" "$MODEL/requests.jsonl"; }

model_heard() { grep -qF -- "$1" "$MODEL/requests.jsonl"; }

# Every tool result that reached the model.
results() { requests '.results[]'; }

# Sets $WORDS to what makes an agent do one task and exit.
task_words() {
    case $1 in
    codex) WORDS=(exec "${2:-Go}") ;;
    *) WORDS=(-p "${2:-Go}") ;;
    esac
}

# headless [OPTION...] AGENT does the script in a cell, with the agent's own prompts off.
headless() {
    task_words "${*: -1}" "${PROMPT-}"
    timeout -k 2 120 riegel --unattended "$@" "${WORDS[@]}" "${MORE[@]}" </dev/null
}

# bare AGENT does the script without riegel, against the mock's plain port.
bare() {
    local url=http://127.0.0.1:8080 flags
    case $1 in
    claude) flags=(--dangerously-skip-permissions) ;;
    codex) flags=(--dangerously-bypass-approvals-and-sandbox --disable plugins
        --disable api_key_model_discovery -c analytics.enabled=false -c "openai_base_url='$url/v1'") ;;
    copilot) flags=(--allow-all --no-auto-update) ;;
    esac
    task_words "$1" "${PROMPT-}"
    IS_SANDBOX=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 ANTHROPIC_BASE_URL=$url \
        COPILOT_OFFLINE=true COPILOT_ALLOW_ALL=true COPILOT_PROVIDER_BASE_URL=$url/v1 \
        COPILOT_PROVIDER_API_KEY=$COPILOT_KEY \
        timeout -k 2 120 "$1" "${WORDS[@]}" "${flags[@]}" </dev/null
}

# The answers to the first-run questions, as a user who has worked here before has given them.
answer_on_host() {
    mkdir -p ~/.codex ~/.copilot
    jq -n --arg ws "$WS" --arg tail "${CLAUDE_KEY: -20}" '{
        hasCompletedOnboarding: true, hasSeenAutoDefaultNotice: true, hasSeenAutoDefaultNudge: true,
        customApiKeyResponses: {approved: [$tail]},
        projects: {($ws): {hasTrustDialogAccepted: true}}}' >~/.claude.json
    printf '[projects."%s"]\ntrust_level = "trusted"\n' "$WS" >>~/.codex/config.toml
    printf '// Managed automatically.\n{"trustedFolders": ["%s"]}\n' "$WS" >~/.copilot/config.json
}

# agent_in_terminal [OPTION...] AGENT starts it under tmux, waits for its prompt, and types a request.
agent_in_terminal() {
    local -A prompts=([claude]='for agents' [codex]='Ask Codex' [copilot]='/ commands')
    skip_first_question
    terminal_start "riegel $* ${MORE[*]}"
    terminal_shows "${prompts[${*: -1}]}"
    eventually types_request
    eventually sends_request
}

# An agent that is still starting may drop keys, or take an early Enter for part of a paste.
types_request() {
    terminal_has 'Do the task' || { terminal_keys C-u 'Do the task' && sleep 0.5 && false; }
}

sends_request() {
    grep -q 'Do the task' "$MODEL/requests.jsonl" || { terminal_keys Enter && sleep 1 && false; }
}

# What was denied or asked in any run so far.
denials() {
    jq -c 'select(.decision == "deny" or .kind == "ask") | [.target, .rule]' \
        ~/.local/state/riegel/runs/*/events.jsonl 2>&1
}

was_quiet() { same "$(denials)" ''; }

# Every request for a model went to this host, and carried a key that the vendor knows.
model_was() {
    same "$(requests 'select(.results != []) | "\(.host) \(.known)"' | sort -u)" "$1 true"
}

# Shell text that prints every variable, command line and small file that a cell can read and that
# could hold a key.
DUMP='{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
    find ~ /tmp /run /etc/c[lo]* /etc/github-copilot -name pkg -prune -o -name dump -prune -o \
        -type f -size -2000k -exec cat {} +; } >dump 2>/dev/null; echo dumped'

# dump_lacks SECRET... checks what DUMP has left in the workspace.
dump_lacks() {
    local secret
    grep -aq RIEGEL_RUN= dump
    for secret; do
        ! grep -aqF -- "$secret" dump || { echo "the cell holds $secret" >&2 && return 1; }
    done
}


# as_agent [OPTION...] AGENT 'SHELL TEXT' sets a cell up for the agent, but runs the text in place of
# the real program. For what can be judged from files and requests, at a fraction of the time.
as_agent() {
    PATH=/mnt/source/tests/model/bin:$PATH timeout -k 2 120 riegel "$@" </dev/null
}
