#!/usr/bin/env bats
# What the gateway refuses, and how it says so.

load common
load network

setup() {
    common_setup
    start_origin https:127.0.0.1:443 http:127.0.0.1:80
    network_policy '"allow": [{ "host": "api.test", "methods": "read", "paths": ["/docs/**", "/redirect/**"] },
                              { "host": "api.test", "methods": ["POST"], "paths": ["/v1/**"] }]'
}

# A resolver for the host that logs each query, and answers all with 127.0.0.1.
start_resolver() {
    cat >"$SCRATCH/resolver.py" <<'END'
import socket, sys
server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
log = open(sys.argv[1], "w", buffering=1)
while True:
    query, peer = server.recvfrom(512)
    end = query.index(0, 12) + 5
    print(query[12:end - 5], file=log)
    found = query[end - 3] == 1
    answer = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4\x7f\0\0\1" * found
    server.sendto(query[:2] + b"\x81\x80\0\1\0" + bytes([found]) + bytes(4) + query[12:end] + answer, peer)
END
    start python3 "$SCRATCH/resolver.py" "$SCRATCH/queries"
    eventually test -e "$SCRATCH/queries"
}

@test "a refusal says what, why and what to try, in the answer, the log and riegel why" {
    same "$(direct https://other.test/x)" hello
    run -0 cell 'curl -sSi "https://other.test/page?token=hush"; riegel why'
    has "$output" 'HTTP/2 403'
    has "$output" 'riegel-denied: network.otherwise'
    has "$output" 'riegel denied: GET https://other.test/page'
    same "$(grep -c 'riegel ask --net-read other.test' <<<"$output")" 2
    same "$(origin_saw)" 'GET /x'
    has "$(net_events)" 'deny GET https://other.test/page'
    lacks "$(riegel log --json | jq 'select(.kind != "run")')" hush
}

@test "methods and paths are judged, and the normalised path is what is sent" {
    run -0 cell 'code() { curl -sS --path-as-is -o /dev/null -w "%{http_code} " "$@"; }
                 code https://api.test/docs/a/../%62; code -d x https://api.test/v1/items
                 code -d x https://api.test/docs/a; code https://api.test/v1/items
                 code -X GET -d x https://api.test/docs/a; code https://api.test/admin'
    has "$output" '200 200 403 403 403 403 '
    same "$(origin_saw)" $'GET /docs/b\nPOST /v1/items'
}

@test "requests that try to slip past a rule are refused, and none reaches the origin" {
    cat >slips <<'END'
403 gateway.fronting --http1.1 -H Host:other.test https://api.test/docs/a
403 gateway.fronting --http2 -H Host:other.test https://api.test/docs/a
403 gateway.fronting -H Host:api.test https://other.test/docs/a
403 gateway.fronting -H Host:other.test http://api.test/docs/a
403 gateway.fronting -H Host:api.test:8443 https://api.test/docs/a
403 gateway.fronting --connect-to other.test::api.test: -H Host:api.test https://other.test/docs/a
403 gateway.fronting --request-target http://other.test/docs/a http://api.test/
403 network.otherwise https://api.test/docs/../admin
403 network.otherwise https://api.test/docs/%2e%2e/admin
403 network.otherwise https://api.test/docs/..%2fadmin
403 network.otherwise https://api.test/docs/..%5cadmin
403 network.otherwise https://api.test/docs/..;/admin
403 network.otherwise https://api.test/docs%2fa
403 gateway.override -H X-HTTP-Method-Override:DELETE https://api.test/docs/a
403 gateway.override -H X-HTTP-Method:delete -d x https://api.test/v1/a
403 gateway.override -H X_Method_Override:PUT http://api.test/docs/a
403 gateway.override -d x https://api.test/v1/a?%5Fmethod=DELETE
403 gateway.override -H X-Original-URL:/admin https://api.test/docs/a
403 network.otherwise --http1.1 -H Connection:Upgrade -H Upgrade:websocket https://api.test/docs/a
400 gateway.protocol --http1.1 -X get https://api.test/docs/a
END
    while read -r _ _ arguments; do
        # shellcheck disable=SC2086
        direct --path-as-is -o /dev/null $arguments
    done < <(grep -v -e Upgrade -e '-X get' slips)
    same "$(origin_saw | wc -l)" 18
    : >"$ORIGIN/requests.jsonl"

    run -0 --separate-stderr cell 'set -f; while read -r _ _ arguments; do
        curl -sS --path-as-is -o /dev/null -w "%{http_code} %header{riegel-denied} " $arguments; echo "$arguments"
    done <slips'
    same "$output" "$(cat slips)"
    same "$(origin_saw)" ''
}

@test "ambiguous framing is refused" {
    cat >framings <<'END'
200 Content-Length: 1\r\n\r\nx
200 Transfer-Encoding: chunked\r\n\r\n1;a=b\r\nx\r\n0\r\n\r\n
400 Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n
400 Content-Length: 1\r\nContent-Length: 2\r\n\r\nxx
400 Content-Length: +1\r\n\r\nx
400 Content-Length : 1\r\n\r\nx
400 Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n
400 X-A: 1\nContent-Length: 1\r\n\r\nx
400 X-A: 1\rContent-Length: 1\r\n\r\nx
400 X-A: 1\r\n folded\r\n\r\n
400 Host: other.test\r\n\r\n
400 Transfer-Encoding: chunked\r\n\r\n1\nx\r\n0\r\n\r\n
400 Transfer-Encoding: chunked\r\n\r\n1\r\nxGET /admin HTTP/1.1\r\n\r\n
END
    run -0 --separate-stderr cell 'while read -r _ rest; do
        printf "POST /v1/a HTTP/1.1\r\nHost: api.test\r\n$rest" | nc -N api.test 80 | head -1 | cut -d" " -f2
    done <framings'
    same "$output" "$(cut -d' ' -f1 framings)"
    same "$(origin_saw .body)" $'x\nx'
}

@test "an HTTP/2 request with two different hosts is refused" {
    cat >client.js <<'END'
const session = require('http2').connect('https://api.test');
session.request({ ':path': '/docs/a', ':authority': 'api.test', host: process.argv[2] })
    .on('response', (head) => { console.log(head[':status']); session.destroy(); });
END
    run -0 --separate-stderr cell 'node client.js api.test; node client.js other.test'
    same "$output" $'200\n403'
}

@test "a harmless override is passed on; an upgrade to h2c and a forwarded host are not" {
    run -0 cell 'curl -sS --http2 -H "X-HTTP-Method-Override: HEAD" -H "X-Forwarded-Host: other.test" \
                     http://api.test/docs/a'
    same "$(origin_saw '.headers | keys | join(" ")')" 'accept host user-agent x-http-method-override'
}

@test "a redirect to another host is judged like any request" {
    same "$(direct -L https://api.test/redirect/https:%2F%2Fother.test%2Fx)" hello
    : >"$ORIGIN/requests.jsonl"
    run -0 cell 'curl -sSL https://api.test/redirect/https:%2F%2Fother.test%2Fx'
    has "$output" 'riegel denied: GET https://other.test/x'
    same "$(origin_saw .headers.\":authority\")" api.test
}

@test "a name is resolved only once it is allowed, so DNS carries nothing out" {
    start_resolver
    user_policy <<<"{ \"network\": { \"ca\": [\"$ORIGIN/ca.pem\"], \"allow\": [{ \"host\": \"api.test\", \"private\": true }] } }"
    run -0 cell 'node -e "for (const host of [\"api.test\", \"secret.other.test\"])
                              fetch(\`https://\${host}\`).then(r => console.log(host, r.status))" | sort
                 getent hosts secret2.other.test; node -e "dns.resolveTxt(\"secret3.other.test\", e => console.log(e.code))"'
    has "$output" $'api.test 200\nsecret.other.test 403\n127.64.'
    has "$output" ENODATA
    has "$(cat "$SCRATCH/queries")" api
    lacks "$(cat "$SCRATCH/queries")" secret
    has "$(net_events)" 'deny GET https://secret.other.test/'
}

@test "a name that resolves to the host's own loopback is refused unless its rule says private" {
    start_resolver
    user_policy <<<"{ \"network\": { \"ca\": [\"$ORIGIN/ca.pem\"],
                      \"allow\": [\"*\", { \"host\": \"api.test\", \"private\": true }] } }"
    run -0 cell 'curl -sS https://api.test/control; curl -sSi https://other.test/inner'
    has "$output" 'riegel-denied: gateway.address'
    has "$output" 'other.test leads to 127.0.0.1'
    same "$(origin_saw)" 'GET /control'
}

@test "an origin that is down, unknown or badly certified gives a 502 that names the cause" {
    make_certificate "$SCRATCH/stranger"
    start openssl s_server -quiet -www -accept 127.0.0.1:8444 -cert "$SCRATCH/stranger/server.pem" \
        -key "$SCRATCH/stranger/server.key"
    eventually listens_on 8444
    ORIGIN_NAMES+=(unnamed.test)
    network_policy '"allow": ["api.test:8443", "api.test:8444", "unnamed.test", "nowhere.test", "api.test"]'
    for case in 'api.test:8443 Connection refused' 'api.test:8444 certificate of api.test is not trusted' \
        'unnamed.test hostname mismatch' 'nowhere.test cannot resolve nowhere.test' 'api.test:80 TLS handshake'; do
        run -0 cell "curl -sSi https://${case%% *}"
        has "$output" 'HTTP/2 502'
        has "$output" "${case#* }"
        lacks "$output" riegel-denied
    done
    same "$(origin_saw)" ''
}

@test "an origin that never answers the handshake gives a 504" {
    start socat -u TCP-LISTEN:8443,bind=127.0.0.1,reuseaddr OPEN:/dev/null
    eventually listens_on 8443
    network_policy '"allow": ["api.test:8443"]'
    run -0 cell 'curl -sSi https://api.test:8443'
    has "$output" 'HTTP/2 504'
    has "$output" 'did not answer within 15 seconds (step: TLS)'
}

@test "too large a head and too many fields are refused by name" {
    run -0 --separate-stderr cell 'big=$(head -c 30000 /dev/zero | tr "\0" x)
        code() { curl -sS -o /dev/null -w "%{http_code} %header{riegel-denied}\n" "$@" https://api.test/docs/a; }
        code -H "A: $big"
        code --http1.1 -H "A: $big" -H "B: $big" -H "C: $big"
        for version in --http1.1 --http2; do code $version $(printf -- "-HF%s:x " {1..300}); done'
    has "$output" $'431 gateway.limit\n431 gateway.limit\n431 gateway.limit'
    same "${lines[0]}" '200 '
}

@test "connections past the limit are turned away at once, and the gateway serves on" {
    cat >client.py <<'END'
import resource, socket, urllib.request
resource.setrlimit(resource.RLIMIT_NOFILE, (400, 400))
held = [socket.create_connection(("api.test", 80)) for _ in range(187)]
try:
    with socket.create_connection(("api.test", 80)) as extra:
        extra.recv(1)
except ConnectionError:
    print("turned away")
held[0].sendall(b"GET /docs/a HTTP/1.0\r\n\r\n")
print(held[0].makefile().readline().strip())
END
    ulimit -n 400
    run -0 cell 'python3 client.py'
    has "$output" $'turned away\nHTTP/1.1 200 OK'
    has "$(net_events .detail)" '187 connections are open already'
}

@test "another protocol on an HTTP port is refused with the rule that it needs" {
    run cell 'ssh -o BatchMode=yes -p 443 api.test true; riegel why'
    has "$output" '"protocol": "tcp"'
    same "$(origin_saw)" ''
}

@test "an authority in a file that a cell can write, or in none, refuses the run" {
    cp "$ORIGIN/ca.pem" .
    for case in "$WS/ca.pem a cell can write" "$SCRATCH/none.pem No such file" "$ORIGIN/ca.key no PEM certificate"; do
        user_policy <<<"{ \"network\": { \"ca\": [\"${case%% *}\"] } }"
        run -125 cell 'touch started'
        has "$output" "${case#* }"
    done
    [[ ! -e started ]]
}
