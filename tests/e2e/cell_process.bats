#!/usr/bin/env bats
# A command in a cell behaves as it does outside, and cannot reach past it.
load common

# The processes that have this word as an argument. Each test's namespace holds only its own.
marked() { pgrep -f "^sleep $1" >/dev/null; }
unmarked() { ! marked "$1"; }

@test "arguments arrive byte for byte, in a workspace with a space in its name" {
    new_repository "../a b"
    cd "../a b"
    local words=('' 'a b' 'x!y' '$HOME' '*' "'\"" $'new\nline' $'\xff' --help)
    same "$(riegel run -- printf '[%s]\n' "${words[@]}")" "$(printf '[%s]\n' "${words[@]}")"
}

@test "the command starts in the current folder" {
    mkdir -p deep/down
    cd deep/down
    same "$(cell 'pwd; cat ../../README')" "$WS/deep/down"$'\nhello'
}

@test "the exit status is the command's, or as in env" {
    run -42 cell 'exit 42'
    run -127 riegel run -- no-such-program
    has "$output" "cannot run 'no-such-program'"
    run -126 riegel run -- ./README
    same "$(python3 -c 'import subprocess
print(subprocess.run(["riegel", "run", "--", "sh", "-c", "kill -USR1 $$"]).returncode)')" -10
}

@test "TERM reaches the command, and its detached children end with it" {
    start riegel run -- bash -c 'trap "exit 3" TERM; setsid sleep 1001 & wait'
    local pid=$! status=0
    eventually marked 1001
    kill -TERM "$pid"
    wait "$pid" || status=$?
    same "$status" 3
    unmarked 1001
}

@test "after kill -9 of any riegel process nothing of the cell survives" {
    for victim in riegel riegel-cell riegel-gateway; do
        start riegel run -- bash -c 'setsid sleep 1002 & wait' 2>"$SCRATCH/err"
        local pid=$! status=0
        eventually marked 1002
        if [[ $victim == riegel ]]; then kill -KILL "$pid"; else pkill -KILL -P "$pid" -x "$victim"; fi
        wait "$pid" || status=$?
        eventually unmarked 1002
        if [[ $victim != riegel ]]; then
            same "$status" 125
            has "$(cat "$SCRATCH/err")" riegel:
        fi
    done
    eventually bash -c '! pgrep -r DRST ^riegel'
    cell true
}

# bats test_tags=load
@test "100 launches at once all succeed" {
    same "$(seq 100 | xargs -P 100 -n 1 riegel run --net api.test -- echo | sort -n)" "$(seq 100)"
}

@test "pipes carry bytes unchanged, and end when either side does" {
    head -c 10000000 /dev/urandom >"$SCRATCH/random"
    same "$(cell cat <"$SCRATCH/random" | cksum)" "$(cksum <"$SCRATCH/random")"
    same "$(cell yes | head -1)" y
    mkfifo "$SCRATCH/never"
    same "$(cell 'echo hi' <>"$SCRATCH/never")" hi

    start bash -c "exec riegel run -- bash -c 'echo early; exec >&-; sleep 1003' >$SCRATCH/never"
    same "$(timeout 30 cat "$SCRATCH/never")" early
}

# bats test_tags=load
@test "500 pipelines in dash neither hang nor fail, also through the command gate" {
    local loop='n=0; while [ $n -lt 500 ]; do echo abc | cat | cat; n=$((n + 1)); done'
    run -0 timeout 600 riegel run --set commands.deny=curl -- dash -ec "$loop"
    same "$(uniq -c <<<"$output" | xargs)" '500 abc'
}

@test "a redirected file can be reopened, but only as it was given" {
    echo input >"$SCRATCH/in"
    run -1 bash -c "riegel run -- bash -c 'cat /dev/stdin >/dev/stdout; echo x >/dev/stdin' \
        <$SCRATCH/in >$SCRATCH/out"
    same "$(cat "$SCRATCH/in" "$SCRATCH/out")" $'input\ninput'
    run -125 cell true <"$HOME"
    has "$output" "would lead out of the cell"
}

@test "ignored signals and the umask are inherited, and closed streams are harmless" {
    local show='grep -E "^(SigIgn|SigBlk|Umask)" /proc/self/status'
    same "$(umask 027 && nohup riegel run -- sh -c "$show" </dev/null 2>&1)" \
        "$(umask 027 && nohup sh -c "$show" </dev/null 2>&1)"
    riegel run -- true <&- >&- 2>&-
}

@test "only listed variables and the three standard descriptors get in" {
    export DECOY_TOKEN=DECOY-VALUE HTTPS_PROXY=http://127.0.0.1:9 LC_TIME=C
    local look='env; cat /proc/*/environ /proc/*/cmdline <&- 2>/dev/null; cat <&7'
    echo DECOY-FILE >"$SCRATCH/secret"
    run cell "$look" 7<"$SCRATCH/secret"
    has "$output" LC_TIME=C
    lacks "$output" DECOY
    lacks "$output" _PROXY
    run bash -c "$look" 7<"$SCRATCH/secret"
    has "$output" DECOY-FILE
    has "$(cell --env DECOY_TOKEN --env A=b 'echo $DECOY_TOKEN $A')" "DECOY-VALUE b"
    same "$(riegel run -- ls /proc/self/fd | xargs)" "0 1 2 3"
}

@test "processes outside can be neither seen nor signalled" {
    start sleep 1004
    local pid=$!
    eventually marked 1004
    run cell "kill -KILL $pid; kill -KILL -1; kill -KILL 1; kill -STOP 1; ps -eo args; echo >made"
    lacks "$output" "sleep 1004"
    [[ -f made ]]
    marked 1004
    kill -KILL "$pid"
    eventually unmarked 1004
}

@test "the first process gives nothing away" {
    run -0 cell 'for p in environ mem fd/3 root/etc/hosts; do head -c1 /proc/1/$p && echo opened; done
        prlimit --pid 1 --nofile=3:3 && echo limited; head -c0 /proc/$$/environ && echo control'
    lacks "$output" opened
    lacks "$output" limited
    has "$output" control
}

@test "dangerous system calls are refused" {
    cat >calls.py <<'END'
import ctypes, socket
libc = ctypes.CDLL(None, use_errno=True)
def works(name, result):
    print(name, "works" if result >= 0 else "refused")
works("io_uring", libc.syscall(425, 1, ctypes.create_string_buffer(120)))
works("openat2", libc.syscall(437, -100, b"/", ctypes.create_string_buffer(24), 24))
works("datagram", libc.socket(socket.AF_UNIX, socket.SOCK_DGRAM, 0))
works("raw", libc.socket(socket.AF_UNIX, socket.SOCK_RAW, 0))
works("namespace", libc.unshare(0x10000000))
END
    has "$(python3 calls.py | xargs)" "openat2 works datagram works raw works namespace works"
    lacks "$(cell 'python3 calls.py')" works
    same "$(cell 'grep -E "^(CapPrm|CapBnd|CapAmb|NoNewPrivs)" /proc/self/status | cut -f2 | xargs')" \
        "0000000000000000 0000000000000000 0000000000000000 1"
}

@test "gdb debugs the cell's own programs" {
    echo 'int twice(int n) { return 2 * n; } int main(void) { return twice(21) != 42; }' >/tmp/p.c
    cc -g /tmp/p.c -o program
    run -0 cell "gdb -batch -ex 'break twice' -ex run -ex 'print n' -ex continue ./program"
    has "$output" '$1 = 21'
    has "$output" "exited normally"
}

@test "a command that stops itself does not stop its supervisor" {
    start riegel run -- bash -c '(until grep -q "^State:.T" /proc/$$/status; do :; done
        riegel why >/dev/null && kill -CONT $$) & kill -STOP $$; echo >continued'
    eventually test -f continued
}

@test "cells do not nest, and say so" {
    run -125 cell 'riegel run -- true'
    has "$output" "cells do not nest"
    run -2 riegel why
    has "$output" "only inside a cell"
}

@test "a run ends by itself beside an input that stays open, and when its reader goes" {
    mkfifo "$SCRATCH/never"
    CELL_TIMEOUT=30 run -0 cell 'echo hi' <>"$SCRATCH/never"
    same "$output" hi
    run -0 bash -c 'timeout -k 2 30 riegel run -- yes </dev/null | head -1; echo "${PIPESTATUS[0]}"'
    same "$output" $'y\n141'
}
