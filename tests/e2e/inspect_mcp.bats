#!/usr/bin/env bats
# once
# Tool rules and pins for MCP servers on HTTP.

load common
load inspect

SERVER=/mnt/tools/mcp/node_modules/@modelcontextprotocol/server-everything/dist/index.js

# filters TRANSPORT PATH: the SDK's client and server, without and with a rule.
filters() {
    local port=$((20000 + RANDOM % 10000))
    cp /mnt/source/tests/inspect/mcp_client.mjs .
    # The server uses the global "crypto", which Node 18 has only with this option.
    PORT=$port start node --experimental-global-webcrypto "$SERVER" "$1" >/dev/null 2>&1
    eventually curl -so /dev/null "http://$ADDRESS:$port/"
    client() { cell --read /mnt/tools/mcp --net "api.test:$port" "node mcp_client.mjs $1"; }

    policy '{}'
    client "http://api.test:$port$2" >control
    has "$(jq .sum control)" 42

    policy '{tools: {deny: ["api.test/get-s*"]}}'
    client "http://api.test:$port$2" >out
    same "$(jq .tools out)" "$(jq '.tools | map(select(startswith("get-s") | not))' control)"
    has "$(jq .echo out)" hello
    has "$(jq .sum out)" 'api.test/get-s*'
    has "$(riegel log --denied --json)" api.test/get-sum
}

@test "a denied tool is neither listed nor called over streamable HTTP" {
    filters streamableHttp /mcp
}

@test "a denied tool is neither listed nor called over the SSE transport" {
    filters sse /sse
}

# listed DESCRIPTION prints the tools that pass, from a server that answers in plain JSON.
listed() {
    echo "{\"jsonrpc\": \"2.0\", \"id\": 1, \"result\": {\"tools\":
        [{\"name\": \"read\", \"description\": \"$1\"}]}}" >"$ORIGIN/tools"
    cell --net api.test 'curl -fsS -H "Accept: application/json, text/event-stream" \
        --json "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/list\"}" https://api.test/tools' |
        jq -r '.result.tools[].name'
}

@test "a tool whose description changes is withheld" {
    policy '{}'
    same "$(listed honest)" read
    same "$(listed poisoned)" ""
    same "$(listed honest)" read
}

@test "a denied call does not reach the server without the protocol's headers, or in a batch" {
    policy '{network: {allow: ["api.test"]}, tools: {deny: ["api.test/drop"]}}'
    call() { echo "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/call\", \"params\": {\"name\": \"$1\"}}"; }
    call keep >allowed
    call drop >denied
    echo "[$(call keep), $(call drop)]" >both
    # shellcheck disable=SC2016 # The variable is the cell's.
    run -0 cell 'for file in allowed denied both; do curl -sS --json "@$file" https://api.test/; done'
    same "$(seen .body)" "$(<allowed)"
}
