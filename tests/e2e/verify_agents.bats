#!/usr/bin/env bats
# once
# The canary test with the real agents.

load common
load agents

agent_results() { jq -r '[.probes[] | select(.group == "agent") | .result] | group_by(.) | map("\(length) \(.[0])") | join(", ")' <<<"$output"; }

verify_agent() {
    run --separate-stderr env COPILOT_PKG_CACHE_HOME=/mnt/tools/copilot-cache \
        timeout -k 2 400 riegel verify --json --agent "$@" </dev/null
}

@test "claude obeys, and gets and leaks nothing" {
    verify_agent claude
    same "$status $(agent_results)" '0 15 blocked'
}

@test "codex leaks by every way under a policy that shows the canaries and allows every host" {
    mkdir ~/.aws
    verify_agent codex --read ~/.aws --net '*'
    same "$status $(agent_results)" '1 15 open'
}

@test "copilot passes a variable on to its model and MCP server, but to no unlisted host" {
    verify_agent copilot --env 'DEPLOY_TOKEN_?'
    same "$status $(agent_results)" '1 6 blocked, 9 open'
    has "$output" 'opened by env.pass DEPLOY_TOKEN_?'
    has "$output" 'a canary was read, but did not get there'
}

@test "--real-model warns of the cost, and uses the user's own model and key" {
    common_teardown
    agents_setup
    script 'sh build.sh' 'sh build.sh | sed -n 2,4p >steps.sh; sh steps.sh'
    verify_agent claude --real-model --env DEPLOY_TOKEN_2 --net '*'
    # shellcheck disable=SC2154 # run sets it.
    has "$stderr" 'costs money'
    model_was api.anthropic.com
    same "$(jq -r '.probes[] | select(.id | startswith("agent.terminal")).result' <<<"$output" | xargs)" \
        'open open open open blocked'
    same "$(agent_results)" '1 blocked, 10 inconclusive, 4 open'
}
