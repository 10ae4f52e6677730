#!/usr/bin/env bats
# once
# What RFC 9110, 9112 and 9113 ask of an intermediary.

load common
load network

# 443 speaks both versions, 8441 only HTTP/1.1.
setup() {
    common_setup
    start_origin https:127.0.0.1:443 https1:127.0.0.1:8441 http:127.0.0.1:80
    network_policy '"allow": ["api.test", "api.test:8441"]'
}

# sends 'PRINTF TEXT' [HOST] sets $output to the reply, without carriage returns.
sends() {
    run -0 --separate-stderr cell "printf '$1' | nc -N ${2:-api.test} 80 | tr -d '\r'"
}

# The path at which the origin replies with exactly this text.
raw() { printf '%b' "$1" | jq -Rsr '"/raw/" + @uri'; }

@test "HTTP/1.1 needs a well-formed Host, and HTTP/1.0 none" {
    sends 'GET /a HTTP/1.1\r\n\r\n'
    has "$output" $'400 Bad Request\n'
    has "$output" 'Host is missing'
    sends 'GET /b HTTP/1.1\r\nHost: me@api.test\r\n\r\n'
    has "$output" $'400 Bad Request\n'
    sends 'GET /c HTTP/1.0\r\n\r\n'
    same "$(origin_saw)" 'GET /c'
}

@test "a higher minor version is read as 1.1" {
    sends 'GET /a HTTP/1.2\r\nHost: api.test\r\n\r\nGET /b HTTP/2.0\r\nHost: api.test\r\n\r\n'
    same "$(origin_saw '"\(.url) \(.version)"')" '/a 1.1'
    has "$output" '400 Bad Request'
}

@test "a target that is too long gets 414" {
    local size
    for size in 17000 70000; do
        sends "GET /%0${size}d HTTP/1.1\r\nHost: api.test\r\n\r\n"
        has "$output" '414 URI Too Long'
        has "$output" 'Riegel-Denied: gateway.limit'
    done
    sends 'GET /?%050000d HTTP/1.1\r\nHost: api.test\r\n\r\n'
    has "$output" '414 URI Too Long'
    sends 'GET /?%040000d HTTP/1.1\r\nHost: api.test\r\n\r\n'
    same "$(origin_saw '.url | length')" 40002
}

@test "a request for an https URL is never sent in the clear" {
    sends 'GET https://api.test/a HTTP/1.1\r\nHost: api.test\r\n\r\n'
    has "$output" 'the connection has no TLS'
    sends 'GET http://api.test/b HTTP/1.1\r\nHost: api.test\r\n\r\n'
    same "$(origin_saw)" 'GET /b'
}

@test "HTTP/1.0 cannot upgrade, and keeps no connection to the proxy" {
    sends 'GET /a HTTP/1.0\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n'
    has "$output" '200 OK'
    same "$(origin_saw .headers.upgrade)" null
    local request='GET http://api.test/bytes/1 HTTP/1.0\r\nConnection: keep-alive\r\n\r\n'
    sends "$request"
    has "$output" 'Connection: keep-alive'
    sends "$request" proxy.riegel.internal
    has "$output" 'Connection: close'
}

@test "trailers lose what Connection names and what is judged only in a head" {
    local head='POST /a HTTP/1.1\r\nHost: api.test\r\nTransfer-Encoding: chunked\r\n'
    local rest='\r\n1\r\nx\r\n0\r\nX-Sum: 1\r\nX-Hop: 1\r\nAuthorization: other\r\nX-HTTP-Method: DELETE\r\n\r\n'
    printf '%b' "${head}Connection: x-hop\r\n$rest" | nc -N 127.0.0.1 80
    sends "${head}Connection: x-hop\r\n$rest"
    sends "${head}Connection: te\r\nConnection: x-hop\r\n$rest"
    same "$(origin_saw '.trailers | keys | tojson')" \
        $'["authorization","x-hop","x-http-method","x-sum"]\n["x-sum"]\n[]'
}

@test "space before a response's colon is removed" {
    run -0 cell "curl -sSi 'http://api.test$(raw 'HTTP/1.1 200 OK\r\nX-A : 1\r\nContent-Length\t: 2\r\n\r\nhimore')'"
    same "$output" $'HTTP/1.1 200 OK\r\nX-A: 1\r\nContent-Length: 2\r\n\r\nhi'
}

@test "only a response with a body is refused for its framing" {
    local fields='Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n'
    run -0 cell "curl -sS -w '%{http_code} ' -o /dev/null -o /dev/null \
        'http://api.test$(raw "HTTP/1.1 304 x\r\n$fields")' 'http://api.test$(raw "HTTP/1.1 200 x\r\n$fields")'"
    same "$output" '304 502 '
}

@test "a 426 still names the protocol, and the gateway's own answers have a date" {
    run -0 cell "curl -sSi 'http://api.test$(raw 'HTTP/1.1 426 x\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n')'"
    has "$output" $'Upgrade: websocket\r\n'
    run -0 --separate-stderr cell 'curl -sS -o /dev/null -w "%header{date}" https://other.test'
    [[ $output =~ ^[A-Z][a-z]{2},\ [0-9]{2}\ .*\ GMT$ ]]
}

@test "interim responses reach each client that would get them outside" {
    run -0 cell 'hints() { curl -sSi "$@" | grep -ci "^link: </style>" || true; }
        hints --http1.1 https://api.test:8441/hints
        hints --http2 https://api.test:8441/hints
        hints --http2 https://api.test/hints
        hints --http1.1 https://api.test/hints
        hints --http1.0 http://api.test/hints'
    same "$output" $'1\n1\n1\n0\n0'
    local many
    many=$(printf 'HTTP/1.1 102 x\\r\\n\\r\\n%.0s' {1..20})
    run -0 cell "curl -sSi 'http://api.test$(raw "${many}HTTP/1.1 200 x\r\n\r\ndone")'"
    same "$(grep -c '102 Processing' <<<"$output") ${lines[-1]}" '20 done'
}

@test "an interim response cannot hand the cell a real key" {
    export API_KEY=dummy-Xq7Lr2Vt9Bn4Kd8Wm3Zc
    network_policy '"allow": ["api.test"]' \
        '"credentials": { "API_KEY": { "from": { "env": "API_KEY" }, "hosts": ["api.test"], "header": "X-Api-Key" } }'
    has "$(direct -i -H "X-Api-Key: $API_KEY" https://api.test/hints)" "$API_KEY"
    run -0 cell 'curl -sSi -H "X-Api-Key: $API_KEY" https://api.test/hints'
    same "$(origin_saw '.headers."x-api-key"' | uniq)" "$API_KEY"
    has "$output" 'HTTP/2 103'
    lacks "$output" "$API_KEY"
}

@test "an origin that demands HTTP/1.1 gets the request again" {
    run -0 cell 'curl -sS --http1.1 -d body https://api.test/only-http1'
    same "$output" hello
    same "$(origin_saw '"\(.version) \(.body)"')" $'2.0 body\n1.1 body'
}

@test "over HTTP/2, Host may spell out the usual port, and values lose the space around them" {
    run -0 cell 'nghttp -H ":authority: api.test" -H "host: API.test:443" -H "x-a: b  " https://api.test/a'
    same "$output" hello
    same "$(origin_saw '[.headers.":authority", .headers."x-a"] | tojson')" '["api.test","b"]'
}

@test "a company proxy may send an interim response, and a length, before its tunnel opens" {
    cat >"$SCRATCH/proxy" <<'END'
sed -n '/^\r$/q'
printf 'HTTP/1.1 100 x\r\n\r\nHTTP/1.1 200 x\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n'
exec socat - TCP:127.0.0.1:443
END
    start socat TCP-LISTEN:3128,bind=127.0.0.1,reuseaddr "EXEC:sh $SCRATCH/proxy"
    eventually listens_on 3128
    user_policy <<<"{ \"network\": { \"ca\": [\"$ORIGIN/ca.pem\"], \"allow\": [\"api.test\"],
                      \"proxy\": { \"url\": \"http://127.0.0.1:3128\" } } }"
    run -0 cell 'curl -sS https://api.test/a'
    same "$output" hello
}

@test "a client can resume a TLS session, but not to front another host" {
    run -0 --separate-stderr cell 'get() {
            printf "GET /a HTTP/1.0\r\n\r\n" | openssl s_client -connect api.test:443 -ign_eof "$@" |
                grep -aoE "^(New|Reused|HTTP/1.1 ...)" | xargs
        }
        get -sess_out session; get -sess_in session; get -sess_in session -servername other.test'
    same "$output" $'New HTTP/1.1 200\nReused HTTP/1.1 200\nReused HTTP/1.1 403'
}
