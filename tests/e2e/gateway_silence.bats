#!/usr/bin/env bats
# once, slow
# A live stream has no time limit.

load common
load network

@test "streams of every kind outlive three minutes of silence" {
    export REAL=sk-decoy-R3alV4lu3Zx81Qp7LmVb45Tr90Yw
    start_origin https1:127.0.0.1:8441 https2:127.0.0.1:8442 tcp:127.0.0.1:2201
    network_policy '"allow": ["api.test:8441", "api.test:8442", "other.test:8442", { "host": "git.test:2201", "protocol": "tcp" }]' \
        '"credentials": { "KEY": { "from": { "env": "REAL" }, "hosts": ["other.test"] } }'
    cat >socket_client.py <<'END'
import asyncio, os, websockets
async def main():
    async with websockets.connect("wss://api.test:8441/ws", ping_interval=None) as socket:
        for word in "first", "last":
            await socket.send(word)
            print("data:", await socket.recv(), flush=True)
            while not os.path.exists("wake"):
                await asyncio.sleep(1)
asyncio.run(main())
END
    mkdir out
    start riegel run -- bash -c '
        for version in http1.1 http2; do for port in 8441 8442; do
            curl -sSN --$version https://api.test:$port/events >out/$version-$port 2>&1 & pids+=($!)
        done; done
        curl -sSN -H "Authorization: Bearer $KEY" https://other.test:8442/events >out/inspected 2>&1 & pids+=($!)
        python3 socket_client.py >out/websocket 2>&1 & pids+=($!)
        { echo data: first; until test -e wake; do sleep 1; done; echo data: last; } | nc -N git.test 2201 >out/tcp &
        for pid in "${pids[@]}" $!; do wait $pid || exit; done'
    local pid=$!
    streams_with() { (($(grep -l "data: $1" out/* | wc -l) == $2)); }
    eventually streams_with first 7
    sleep 180
    streams_with last 0
    direct https://api.test:8441/release
    touch wake
    wait "$pid"
    streams_with last 7
}
