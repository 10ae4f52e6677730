#!/usr/bin/env bats
# The cell's own terminal behaves like the user's, and is no way into it.
load common
load network

shell_start() {
    terminal_start "PS1='prompt> ' bash --norc"
    terminal_shows 'prompt>'
}

type_line() { terminal_keys "$1" Enter; }

# Runs a command on a fresh terminal, and prints all that was written to it.
on_terminal() {
    python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$@" </dev/null
}

@test "a run opens with one line on a terminal, and with none elsewhere or when quiet" {
    echo KEY=1 >.env
    has "$(on_terminal riegel run --net api.test -- true)" \
        "riegel: native cell, live workspace; hosts: api.test; 1 hidden file"
    same "$(on_terminal riegel run -q -- true)" ""
    same "$(riegel run -- true 2>&1)" ""
}

@test "the command sees each size and exactly one interrupt" {
    cat >watch.py <<'END'
import os, signal
signal.signal(signal.SIGINT, lambda *_: print("interrupt", flush=True))
show = lambda *_: print("size", *os.get_terminal_size(), flush=True)
signal.signal(signal.SIGWINCH, show)
show()
print("got", input())
END
    terminal_start 'riegel run -- python3 watch.py'
    terminal_shows 'size 120 40'
    terminal resize-window -x 90 -y 30
    terminal_shows 'size 90 30'
    terminal_keys C-c
    terminal_shows interrupt
    type_line words
    terminal_shows $'got words'
    terminal_shows '[exit 0]'
    same "$(terminal_screen | grep -c interrupt)" 1
}

@test "the network and the workspace still work after Ctrl-C and Ctrl-backslash" {
    start_origin
    network_policy '"allow": ["api.test"]'
    terminal_start "trap : INT QUIT; riegel run -q -- bash -c 'trap \"\" INT QUIT; echo wait\"\"ing; read
        curl -sS https://api.test >answer'"
    terminal_shows waiting
    terminal_keys C-c "C-\\"
    terminal_shows "^\\"
    type_line go
    terminal_shows '[exit 0]'
    same "$(cat answer)" hello
}

@test "Ctrl-Z suspends the run and fg resumes it" {
    shell_start
    type_line "riegel run -q -- sh -c 'echo wait\"\"ing; read line; echo got \$line'"
    terminal_shows waiting
    terminal_keys C-z
    terminal_shows Stopped
    type_line 'echo $((6 * 7))'
    terminal_shows 42
    type_line fg
    eventually bash -c '! pgrep -r T -x sh'
    type_line words
    terminal_shows 'got words'
}

@test "a shell in the cell has job control, and the terminal's modes come back" {
    terminal_start "stty -g >$SCRATCH/before; riegel run -q --env 'PS1=cell> ' -- bash --norc
        stty -g >$SCRATCH/after"
    terminal_shows 'cell>'
    type_line "sh -c 'echo asl\"\"eep; exec sleep 100'"
    terminal_shows asleep
    terminal_keys C-z
    terminal_shows Stopped
    type_line 'stty -echo; kill -KILL %1 $$'
    terminal_shows '[exit'
    cmp "$SCRATCH/before" "$SCRATCH/after"
}

@test "in a pipeline the keyboard stays the other program's until the command reads" {
    terminal_start "riegel run -q -- sh -c 'echo ready; until test -e go; do sleep 0.1; done; read a; echo got \$a' |
        sh -c 'read r; stty -icanon </dev/tty; echo \$r; head -c 3 </dev/tty >$SCRATCH/pager
            stty icanon </dev/tty; touch go; cat'"
    terminal_shows ready
    terminal_keys abc
    eventually test -e go
    type_line words
    terminal_shows 'got words'
    same "$(cat "$SCRATCH/pager")" abc
}

@test "a run in the background leaves the shell its keyboard" {
    shell_start
    type_line "riegel run -q -- sh -c 'echo out\"\"put; read a; echo got \$a' &"
    terminal_shows output
    eventually pgrep -r T -x riegel
    type_line 'echo $((6 * 7)); fg'
    terminal_shows 42
    eventually bash -c '! pgrep -r T -x sh'
    type_line words
    terminal_shows 'got words'
}

@test "the cell cannot type into a terminal" {
    local push='import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b"x"); print("push" + "ed")'
    [[ $(on_terminal python3 -c "$push") == *pushed* ]] || skip "this kernel refuses TIOCSTI by itself"
    has "$(on_terminal riegel run -- python3 -c "$push")" "Operation not permitted"
}

@test "clipboard reads and passthrough are dropped, and colours and copying are not" {
    local text='a\033[31mb\033]52;c;?\007c\033Ptmux;\033\033]52;c;?\007\033\\d\033]52;c;eA==\007'
    has "$(on_terminal printf "$text")" '52;c;?'
    same "$(on_terminal riegel run -q -- printf "$text")" $'a\e[31mbcd\e]52;c;eA==\a'
}
