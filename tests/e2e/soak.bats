#!/usr/bin/env bats
# root, slow
# A long run takes no more memory or descriptors at its end than early on. Only root can count a
# shielded process's descriptors.

load common
load network

ROUNDS=${SOAK_ROUNDS:-10}

# Prints "NAME KILOBYTES DESCRIPTORS" for the supervisor and each of its children.
measure() {
    local pid
    for pid in "$RUN" $(pgrep -P "$RUN"); do
        echo "$(<"/proc/$pid/comm")" "$(awk '/^(RssAnon|RssShmem|VmSwap):/ { sum += $2 } END { print sum }' "/proc/$pid/status")" \
            "$(find "/proc/$pid/fd" -mindepth 1 | wc -l)"
    done
}

@test "100,000 requests and a million file operations leave memory and descriptors flat" {
    export REAL=sk-decoy-R3alV4lu3Zx81Qp7LmVb45Tr90Yw
    start_origin https1:127.0.0.1:8441 https2:127.0.0.1:8442 http:127.0.0.1:80
    network_policy '"allow": ["api.test", "api.test:8441", "api.test:8442", "git.test:8442"]' \
        '"credentials": { "KEY": { "from": { "env": "REAL" }, "hosts": ["git.test"] } }, "commands": { "deny": ["curl"] }'
    # Names and paths never repeat, so that whatever is kept for each of them shows.
    cat >files.py <<'END'
import contextlib, os, sys
for n in range(10000):
    top = f"{sys.argv[1]}-{n}"
    os.mkdir(top)
    open(f"{top}/new", "w").close()
    os.chmod(f"{top}/new", 0o755)
    os.rename(f"{top}/new", f"{top}/file")
    os.symlink("file", f"{top}/link")
    with open("README" if n % 100 else ".mcp.json", "w") as file:
        file.write(top)
    with contextlib.suppress(PermissionError):
        open(f".git/hooks/{top}", "w").close()
    os.unlink(f"{top}/link")
    os.unlink(f"{top}/file")
    os.rmdir(top)
END
    cat >round <<'END'
python3 files.py "$1" || exit
seq -f "https://api.test:8442/$1/%g" 3000 >/tmp/allowed
seq -f "https://other.test/$1/%g" 1000 >/tmp/denied
{
    h2load -n 3000 -m 20 -i /tmp/allowed
    h2load -n 1000 -m 20 -i /tmp/denied
    h2load -n 2000 -c 8 --h1 https://api.test:8441/bytes/2000
    h2load -n 2000 -c 4 -m 10 -H "Authorization: Bearer $KEY" -d README https://git.test:8442/
    for _ in {1..50}; do h2load -n 40 -c 8 --h1 http://api.test/; done
} | awk '/^status codes/ { allowed += $3; denied += $7 } END { print allowed, denied }'
END
    mkfifo "$SCRATCH"/{to,from}
    exec 5<>"$SCRATCH/to" 6<>"$SCRATCH/from"
    start bash -c 'exec riegel run -q -- bash -c "while read -r n; do bash round \$n; done" <&5 >&6'
    RUN=$!
    local round answer
    for ((round = 1; round <= ROUNDS; round++)); do
        echo "$round" >&5
        read -r -t 900 answer <&6
        same "$answer" '9000 1000'
        sleep 1
        measure | sort | tee "$SCRATCH/round$round"
    done

    # Idle connections come and go. A leak of 15 bytes a request would show.
    join "$SCRATCH/round$(((ROUNDS * 3 + 9) / 10))" "$SCRATCH/round$ROUNDS" >"$SCRATCH/both"
    same "$(wc -l <"$SCRATCH/both")" 3
    same "$(awk '$5 > $3 + 64' "$SCRATCH/both")" ''
    is_sanitized || same "$(awk '$4 > $2 + 1024' "$SCRATCH/both")" ''
}
