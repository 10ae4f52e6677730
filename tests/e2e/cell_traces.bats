#!/usr/bin/env bats
# A run leaves nothing of riegel's in the project or on the host, however it ends.
load common

# Prints each change to the current folder's entries while a command runs.
watching() {
    python3 -c 'import ctypes, os, subprocess, sys
libc = ctypes.CDLL(None)
fd = libc.inotify_init1(os.O_NONBLOCK)
libc.inotify_add_watch(fd, b".", 0x3c6)  # modify, attrib, move, create, delete
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
try:
    print(*set(os.read(fd, 1 << 16)[16:].split(b"\0")[:1]))
except BlockingIOError:
    pass' "$@"
}

@test "a watcher sees nothing appear in the project, in any mode" {
    same "$(watching riegel run -- sh -c 'touch brief; rm brief')" "b'brief'"
    local mode look='test "$(ls -A; git status --porcelain)" = "$(printf ".git\nREADME")"'
    for mode in live staged direct; do
        same "$(watching riegel run --mode "$mode" -- sh -ec "$look; git add -A; git stash" && echo ran)" ran
    done
    same "$(watching riegel run --mode read-only -- sh -ec "$look" && echo ran)" ran
}

traces() {
    find "$WS" /tmp /var/tmp /run -path '/tmp/bats-run-*' -prune -o -print 2>/dev/null | sort
    cat /proc/self/mountinfo
}

# bats test_tags=load
@test "killed at any point of its start, riegel leaves no file, mount, lock or process" {
    echo KEY=1 >.env
    cell true
    local before call=0
    before=$(traces)
    while :; do
        run /mnt/build/tool-fault supervisor $((call += 37)) 0 8 riegel run -- true 8>"$SCRATCH/call"
        [[ -s $SCRATCH/call ]] || break
        same "$status" 137
    done
    ((call > 200))
    start riegel run -- sh -c 'echo; exec sleep 30' >"$SCRATCH/begun"
    eventually test -s "$SCRATCH/begun"
    kill -KILL $!
    eventually bash -c '! pgrep -r DRST "^(riegel|sleep)"'
    same "$(traces)" "$before"
    same "$(riegel runs --json | grep -c running)" 0
    cell 'echo next >README'
    riegel undo
    same "$(cat README)" hello
}
