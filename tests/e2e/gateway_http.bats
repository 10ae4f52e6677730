#!/usr/bin/env bats
# HTTP through the gateway: versions, framing, streams and reuse.

load common
load network

# 443 speaks both versions, 8441 only HTTP/1.1, 8442 only HTTP/2.
setup() {
    common_setup
    start_origin https:127.0.0.1:443 https1:127.0.0.1:8441 https2:127.0.0.1:8442 http:127.0.0.1:80 \
        h2c:127.0.0.1:8082
    network_policy '"allow": ["api.test", "api.test:8441", "api.test:8442", "api.test:8082"]'
}

# Runs the text for each pair of client and origin version, as $version and $url.
each_pairing() {
    cell 'set -e; for version in --http1.1 --http2; do for url in https://api.test:844{1,2}; do
              '"$1"'
          done; done'
}

four() { printf '%s\n' "$1" "$1" "$1" "$1"; }

@test "an allowed host answers over TLS and plain HTTP, with no proxy variable" {
    run -0 cell 'env | grep -i _proxy; curl -sS https://api.test/a?q=1 http://api.test/b'
    same "$output" $'hello\nhello'
    same "$(origin_saw)" $'GET /a?q=1\nGET /b'
    has "$(net_events)" 'allow GET https://api.test/a'$'\n'
}

@test "each version of client reaches each version of origin" {
    run -0 each_pairing 'curl -sS $version -o /dev/null -w "%{http_version}\n" $url'
    same "$output" $'1.1\n1.1\n2\n2'
    same "$(origin_saw .version)" $'1.1\n2.0\n1.1\n2.0'
}

@test "large bodies pass unchanged both ways, with and without a length" {
    head -c 9000000 /dev/urandom >data
    run -0 each_pairing 'curl -sS $version --data-binary @data $url/echo | cmp - data
                         curl -sS $version -T - $url/echo <data | cmp - data
                         curl -sS $version $url/bytes/3000001 $url/chunks/3000001 | wc -c'
    same "$output" "$(four 6000002)"
}

@test "responses without a body keep the connection in step" {
    run -0 each_pairing 'curl -sS $version -w "%{http_code} " $url/status/{204,304,200} \
                             --next $version -sSI -o /dev/null -w "%header{content-length} " $url/bytes/77 \
                             --next $version -sS -w "%{num_connects}\n" -o /dev/null $url'
    same "$output" "$(four '204 304 200 77 0')"
}

@test "an HTTP/1.0 client gets a body of unknown length by the end of the connection" {
    run -0 cell 'curl -sS --http1.0 --no-alpn https://api.test/chunks/70000 | wc -c'
    same "$output" 70000
}

@test "a reader that pauses loses nothing, also after the origin has finished" {
    run -0 cell 'curl --no-progress-meter -H "Connection: close" http://api.test/bytes/{300000,1000000,2000000,3000000} -Z \
                     --parallel-immediate | { sleep 6; wc -c; }'
    has "$output" 6300000
}

@test "Expect: 100-continue is answered for an allowed upload, and a refused one is never sent" {
    head -c 2000000 /dev/zero >data
    cat >client.js <<'END'
const session = require('http2').connect('https://api.test');
const call = session.request({ ':method': 'PUT', ':path': '/up', expect: '100-continue' });
call.on('continue', () => call.end('told')).on('close', () => session.close()).resume();
END
    run -0 cell 'curl -sSv --http1.1 --expect100-timeout 100 -T data https://api.test/up && node client.js'
    has "$output" '< HTTP/1.1 100 Continue'
    same "$(origin_saw .length)" $'2000000\n4'
    run -0 cell 'curl -sS --http1.1 --expect100-timeout 100 -T data -o /dev/null \
                     -w "%{http_code} %{size_upload}" https://other.test/up'
    has "$output" '403 0'
}

@test "an origin's early refusal of an upload reaches the client" {
    head -c 30000000 /dev/zero >data
    run -0 each_pairing 'curl -s $version -H Expect: -T data -o /dev/null -w "%{http_code}\n" $url/early || true'
    same "$output" "$(four 413)"
}

@test "an event arrives at once, and its stream stays open until the origin ends it" {
    run -0 each_pairing 'curl -sSN $version $url/events | { read -r first; curl -sS $url/release
                                                            echo $first $(cat); }'
    same "$output" "$(four 'data: first data: last')"
}

@test "a stream that breaks off is an error to the client, after what did arrive" {
    run -0 each_pairing 'curl -sN $version $url/broken || echo failed'
    same "$output" "$(four $'data: first\n\nfailed')"
}

@test "connections to an origin are reused across clients" {
    run -0 cell 'for i in 1 2 3 4 5; do curl -sS https://api.test:844{1,2} http://api.test; done'
    same "$(origin_saw .peer | sort -u | wc -l)" 3
}

@test "a request that meets a dying kept connection is sent again, unless it could act twice" {
    run -0 cell 'curl -sS http://api.test/stale http://api.test/stale; curl -sS -d x http://api.test/'
    has "$output" $'fresh\nfresh\nriegel could not deliver: POST http://api.test/'
}

@test "pipelined requests are answered in order, also after the client has finished sending" {
    run -0 cell 'printf "GET /status/%s HTTP/1.1\r\nHost: api.test\r\n\r\n" 201 404 202 |
                     nc -N api.test 80 | grep -a ^HTTP | cut -d" " -f2'
    same "$output" $'201\n404\n202'
}

@test "trailers pass both ways on streams that are open both ways" {
    cat >client.js <<'END'
const session = require('http2').connect(process.argv[2]);
const call = session.request({ ':method': 'POST', ':path': '/trailers', te: 'trailers' }, { waitForTrailers: true });
let rounds = 0;
call.on('data', (data) => ++rounds < 3 ? call.write(data) : call.end()).write('ping');
call.on('wantTrailers', () => call.sendTrailers({ 'x-sum': '42' }));
call.on('trailers', (t) => console.log(rounds, t['grpc-status'], t['x-seen'])).on('close', () => session.close());
END
    run -0 cell 'for url in https://api.test:844{1,2} http://api.test:8082; do node client.js $url; done'
    same "$output" $'3 0 42\n3 0 42\n3 0 42'
}

@test "HTTP/2 cookies reach an HTTP/1.1 origin as one field, and hop-by-hop fields do not" {
    run -0 cell 'curl -sS --http2 -H "Cookie: a=1" -H "Cookie: b=2" https://api.test:8441
                 curl -sS --http2 -H "Connection: x-hop" -H "X-Hop: 1" -H "Proxy-Authorization: x" http://api.test'
    same "$(origin_saw '.headers | del(.accept, ."user-agent") | tojson')" \
        $'{"host":"api.test:8441","cookie":"a=1; b=2"}\n{"host":"api.test"}'
}

@test "an origin can neither fake a denial nor send clients to QUIC" {
    has "$(direct -i https://api.test/spoof)" riegel-denied
    run -0 cell 'curl -sSi https://api.test/spoof'
    lacks "$output" riegel-denied
    lacks "$output" alt-svc
}

@test "a WebSocket carries small, large and split messages, and closes both ways" {
    cat >client.py <<'END'
import asyncio, os, sys, websockets
async def main():
    async with websockets.connect(sys.argv[1], max_size=None) as socket:
        large = os.urandom(3_000_000)
        for sent, whole in ("hi", "hi"), (large, large), (["a", "b", "c"], "abc"):
            await socket.send(sent)
            assert await socket.recv() == whole
    print(socket.close_code)
asyncio.run(main())
END
    run -0 cell 'python3 client.py wss://api.test:8441/ws; python3 client.py ws://api.test/ws'
    same "$output" $'1000\n1000'
}

@test "an IPv6 origin is reached by name and by address" {
    start_origin https:::1:8446
    user_policy <<<"{ \"network\": { \"ca\": [\"$ORIGIN/ca.pem\"], \"hosts\": { \"api.test\": \"::1\" },
                      \"allow\": [\"api.test:8446\", { \"host\": \"[::1]:8446\", \"private\": true }] } }"
    run -0 cell 'curl -sS https://api.test:8446 "https://[::1]:8446"'
    same "$output" $'hello\nhello'
}

@test "many requests at once all succeed, and are counted with their bytes" {
    run -0 cell 'h2load -n 1000 -c 4 -m 50 https://api.test:8442/bytes/1000
                 h2load -n 1000 -c 20 --h1 https://api.test:8441/bytes/1000'
    same "$(grep -c '1000 succeeded' <<<"$output")" 2
    same "$(net_events 'select(.decision == "allow") | .count // 1' | jq -s add)" 2000
    (($(net_events 'select(.target == "api.test:8441") | .bytes_received') > 1000000))
}
