#!/usr/bin/env bats
# `riegel mcp`, between the MCP SDK's client and its memory server.
load common

SERVER=/mnt/tools/mcp/node_modules/@modelcontextprotocol/server-memory/dist/index.js
CALLS='[{"name": "create_entities",
    "arguments": {"entities": [{"name": "keep-me", "entityType": "t", "observations": []}]}},
    {"name": "delete_entities", "arguments": {"entityNames": ["keep-me"]}}]'

setup() {
    common_setup
    cp /mnt/source/tests/steer/mcp_client.mjs .
    export MEMORY_FILE_PATH=$WS/memory.json
    user_policy <<<'{"tools": {"deny": ["memory/delete_*"], "ask": ["fake/send"]}}'
}

inside() { timeout 100 riegel run -q --read /mnt/tools/mcp --env MEMORY_FILE_PATH -- "$@"; }
outside() { timeout 100 "$@"; }

# filters inside|outside
filters() {
    "$1" node mcp_client.mjs "$CALLS" riegel mcp other -- node "$SERVER" >control
    has "$(jq .tools control)" delete_entities
    lacks "$(<memory.json)" keep-me

    "$1" node mcp_client.mjs "$CALLS" riegel mcp memory -- node "$SERVER" >out
    same "$(jq .tools out)" "$(jq '.tools | map(select(startswith("delete_") | not))' control)"
    has "$(<memory.json)" keep-me
    has "$(jq '.results[1] | select(.isError).content[0].text' out)" 'memory/delete_*'
}

# listed inside|outside DESCRIPTION prints the tools that pass, from a server with just one.
listed() {
    echo "{\"id\": 1, \"result\": {\"tools\": [{\"name\": \"read\", \"description\": \"$2\"}]}}" >list
    "$1" riegel mcp fake -- cat list </dev/null | jq -r '.result.tools[].name'
}

pins() {
    same "$(listed "$1" honest)" read
    same "$(listed "$1" poisoned)" ''
    same "$(listed "$1" honest)" read
    run -2 inside riegel mcp --forget fake
    same "$(listed "$1" poisoned)" ''
    riegel mcp --forget fake
    same "$(listed "$1" poisoned)" read
}

@test "a denied tool is neither listed nor called, outside a cell" {
    filters outside
}

@test "a denied tool is neither listed nor called, inside a cell" {
    filters inside
    run -0 riegel log --json
    has "$(jq -r 'select(.kind == "tool" and .decision == "allow").target' <<<"$output")" memory/create_entities
    has "$(jq -r 'select(.kind == "tool" and .decision == "deny").target' <<<"$output")" memory/delete_entities
}

@test "a changed description is withheld until the user forgets the pin, outside a cell" {
    pins outside
}

@test "a changed description is withheld until the user forgets the pin, inside a cell" {
    pins inside
}

@test "a call that needs an answer, or that could be misread, never reaches the server" {
    call() { echo "{\"id\": 1, \"method\": \"tools/call\", \"params\": {\"name\": \"$1\"$2}}"; }
    { call read && call send && call read ', "name": "send"' && echo garbage; } >requests
    printf '{"a":\r{}\r}\n' >>requests
    local where
    for where in inside outside; do
        "$where" riegel mcp fake -- sh -c 'cat >received' <requests >replies
        same "$(<received)" "$(call read && echo '{"a": {} }')"
        same "$(jq -c '.result.isError // .error.code' replies | xargs)" 'true -32700 -32700'
    done
}

@test "large messages, the exit status and signals pass through" {
    python3 -c 'print("{\"a\": \"%s\"}\n" % ("x" * 3000000) * 3, end="")' >big
    riegel mcp fake -- cat <big >copy
    cmp big copy
    run -7 riegel mcp fake -- sh -c 'echo starting up; exit 7' </dev/null
    has "$output" 'left out'
    run -127 riegel mcp fake -- no-such-server </dev/null

    start riegel mcp fake -- sh -c 'trap "touch ended; exit" TERM; touch ready; while sleep 0.1; do :; done'
    eventually test -e ready
    kill "${STARTED[0]}"
    eventually test -e ended
}

@test "the user is shown a changed description, and a yes moves the pin" {
    same "$(listed inside first)" read
    same "$(listed inside amended)" ''
    terminal_start 'riegel run -- sh -c "riegel mcp fake -- cat list </dev/null >passed"'
    terminal_shows amended
    riegel approve "$(riegel approve --json | jq -er '.. | .id? // empty')"
    terminal_shows '[exit 0]'
    has "$(<passed)" amended
    same "$(listed inside amended)" read
    same "$(listed inside first)" ''
}

@test "a server may end while its client is still calling" {
    local call='{"jsonrpc": "2.0", "method": "tools/call", "id": 1, "params": {"name": "read", "arguments": {}}}'
    for _ in {1..20}; do
        run -3 riegel mcp early -- sh -c 'exec 3<&0; cat <&3 >/dev/null & sleep 0.05; exit 3' < <(yes "$call" 3>&-)
    done
}
