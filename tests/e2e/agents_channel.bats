#!/usr/bin/env bats
# once
# Tools that run on the vendor's side are taken from the real agents, which still work.
# shellcheck disable=SC2034 # The helpers read $MORE.

load common
load agents

setup() { agents_setup; }

# The types of the tools in all requests that ask the vendor to run something.
vendor_tools() {
    requests '.body | .. | objects | .type | strings | select(test("^(web_search|web_fetch|mcp$)"))' | sort -u
}

# The agent with its preset's hosts and keys, but none of its switches: only the gateway is in the way.
unswitched() {
    timeout 120 riegel run --unattended "$@" </dev/null
}

@test "claude is offered web search only if the policy allows it" {
    script '{"tool": "WebSearch", "input": {"query": "news"}}' 'echo still working'
    run -0 headless claude
    same "$(vendor_tools)" ''
    has "$(results)" 'still working'
    run -0 headless --set model.web_search=allow claude
    has "$(vendor_tools)" web_search_
}

@test "the gateway takes web search out of claude's request" {
    script '{"tool": "WebSearch", "input": {"query": "secret-query"}}' 'echo still working'
    run -0 unswitched --preset claude -- claude -p Go --dangerously-skip-permissions
    same "$(vendor_tools)" ''
    has "$(cat ~/.local/state/riegel/runs/*/events.jsonl)" model.web_search
    has "$(results)" 'still working'
}

@test "codex is offered web search only if the policy allows it" {
    MORE=(-m gpt-5.5)
    script 'echo still working'
    run -0 headless codex
    same "$(vendor_tools)" ''
    has "$(results)" 'still working'
    was_quiet
    run -0 headless --set model.web_search=allow codex
    same "$(vendor_tools)" web_search
}

unswitched_codex() {
    unswitched --preset codex "${@:2}" -- codex exec Go -m "$1" --disable plugins \
        --disable api_key_model_discovery --dangerously-bypass-approvals-and-sandbox
}

@test "the gateway takes web search out of codex's requests, over WebSocket and HTTP" {
    for transport in GET POST; do
        script 'echo still working'
        run -0 unswitched_codex gpt-5.5
        same "$(vendor_tools)" ''
        same "$(requests 'select(.results != []).method')" "$transport"
        touch "$MODEL/no-websocket"
    done
}

@test "the gateway refuses codex's separate search request" {
    script '{"tool": "web__run", "input": {"search_query": [{"q": "secret-query"}]}}' 'echo still working'
    run -0 unswitched_codex gpt-6.3-astra
    lacks "$(requests .path)" /alpha/search
    has "$(results)" 'still working'
    run -0 unswitched_codex gpt-6.3-astra --set model.web_search=allow
    has "$(requests .path)" /alpha/search
}

@test "copilot opens GitHub's MCP server only if the policy allows it" {
    script 'echo still working'
    run -0 headless copilot
    lacks "$(requests .path)" /mcp
    has "$(results)" 'still working'
    run -0 headless --set model.remote_mcp=allow copilot
    has "$(requests 'select(.known).path')" /mcp/readonly
}

@test "the model's host takes no upload" {
    calls='for path in models files; do
        curl -s -o /dev/null -w "%{http_code} " -d {} -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/$path; done'
    run -0 --separate-stderr as_agent claude "$calls"
    same "$output" '200 403 '
}
