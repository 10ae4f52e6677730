#!/usr/bin/env bats
# once
# Inspection keeps streams live, and large bodies out of memory.
# shellcheck disable=SC2016 # Variables in single quotes are the cell's.

load common
load network

setup() {
    common_setup
    export REAL=sk-decoy-R3alV4lu3Zx81Qp7LmVb45Tr90Yw
    start_origin https2:127.0.0.1:443
    network_policy '"allow": ["api.test"]' \
        '"credentials": {"KEY": {"from": {"env": "REAL"}, "hosts": ["api.test"]}}'
}

@test "each stream of a two-way HTTP/2 call carries the real value, and trailers arrive" {
    cp /mnt/source/tests/inspect/duplex_client.js .
    run -0 cell 'node duplex_client.js "$KEY"'
    same "$output" $'0\n0'
    same "$(origin_saw .headers.authorization)" "Bearer $REAL"$'\n'"Bearer $REAL"
}

@test "a WebSocket that carries the real value passes small, large and split messages, and a close" {
    start_origin https1:127.0.0.1:8441
    cat >client.py <<'END'
import asyncio, os, websockets
async def main():
    key = {"Authorization": "Bearer " + os.environ["KEY"]}
    async with websockets.connect("wss://api.test:8441/ws", max_size=None, extra_headers=key) as socket:
        large = os.urandom(1_000_000)
        for sent, whole in ("hi", "hi"), (large, large), (["a", "b", "c"], "abc"):
            await socket.send(sent)
            assert await socket.recv() == whole
        await socket.close(4000)
    print(socket.close_code)
asyncio.run(main())
END
    same "$(cell --net api.test:8441 'python3 client.py')" 4000
    same "$(origin_saw .headers.authorization)" "Bearer $REAL"
    same "$(jq -s 'last.opcode' "$ORIGIN/requests.jsonl")" 8
}

@test "large bodies are searched in both directions in bounded memory" {
    start cell 'send() { curl -fsS -H "Authorization: Bearer $KEY" "$@"; }
        head -c 100000000 /dev/zero | send -T - https://api.test/upload >/dev/null &&
        send https://api.test/bytes/100000000 | wc -c >/tmp/size; mv /tmp/size size; exec sleep 100'
    for _ in 1 2 3; do
        eventually test -s size && break
    done
    same "$(<size) $(origin_saw .length | head -1)" "100000000 100000000"
    local peak
    peak=$(awk '/^VmHWM/ { print $2 }' "/proc/$(pgrep -n -x riegel-gateway)/status")
    is_sanitized || ((peak < 64 * 1024))
}
