#!/usr/bin/env bats
# Questions on the user's terminal: who can answer, for how long it holds, and the screen after it.
load common
load asks

setup() {
    common_setup
    user_policy <<<'{ "commands": { "ask": ["touch", "mkdir"] } }'
}

@test "once allows one attempt, this run allows the rest, and a no is not asked again" {
    in_terminal 'touch a; touch b; touch c; mkdir d; mkdir e'
    answer o 'touch a'
    answer t 'touch b'
    answer n 'mkdir d'
    terminal_shows '[exit 126]'
    same "$(ls -d -- ?)" $'a\nb\nc'
    same "$(ask_events | grep -c waits)" 3
    has "$(ask_events)" "deny mkdir: an earlier answer"
}

@test "always holds for the repository's later runs, until it is forgotten" {
    in_terminal 'touch a'
    answer a
    terminal_shows '[exit 0]'
    cell --unattended 'touch b'
    run -126 cell --set commands.deny=touch 'touch denied'
    new_repository ../other
    run -126 cell -C ../other 'touch c'

    id=$(riegel approve --json | jq -r '.remembered[] | select(.subject == "touch") | .id')
    has "$(riegel approve)" "$id"
    riegel approve "$id" --forget
    run -126 cell 'touch c'
    same "$(ls -d -- ?)" $'a\nb'
    run -2 riegel approve "$id" --forget
    run -2 riegel approve ../../home --forget
}

@test "a remembered answer in a newer format is refused by name and allows nothing" {
    in_terminal 'touch a'
    answer a
    terminal_shows '[exit 0]'
    sed -i 's/"version":1/"version":99/' "$(find ~/.local/state -path '*/answers/*.json')"
    run -126 cell 'touch b'
    has "$output" 'has format 99'
    [[ ! -e b ]]
}

@test "unattended or without a terminal, every ask is denied at once" {
    job='touch a; rm README; curl -fsS http://api.test; riegel ask --net api.test; echo "ask $?"'
    in_terminal --unattended --set workspace.delete=ask "$job"
    terminal_shows 'ask 1'
    terminal_shows '[exit 0]'
    same "$(ask_events | grep -c '^deny .*nobody could be asked')" 4
    run -0 cell --set workspace.delete=ask "$job"
    same "$(ask_events | grep -c '^deny .*nobody could be asked')" 4
    [[ -e README && ! -e a ]]
}

@test "a question that gets no answer in time is a denial, and the terminal comes back" {
    in_terminal --set ask.timeout=1s 'touch a; read -r line; echo "got $line"'
    terminal_shows 'no answer came in time'
    terminal_keys words Enter
    terminal_shows 'got words'
    [[ ! -e a ]]
}

@test "a delete is asked about" {
    in_terminal --set workspace.delete=ask 'rm README'
    answer o README
    terminal_shows '[exit 0]'
    [[ ! -e README ]]
}

@test "like questions are merged, but once does not carry a different attempt along" {
    in_terminal 'touch same & touch same & touch same & wait; touch a & touch b & wait'
    question_shows 'touch same'
    same "$(open_questions | wc -l)" 1
    until [[ $(terminal_now) != *'touch same'* ]]; do
        answer o
        question_shows
    done
    answer o
    answer n
    terminal_shows '[exit 0]'
    same "$(find . -name '[ab]' | wc -l)" 1
}

@test "earlier keys, pastes, escape sequences and wrong lines answer nothing" {
    in_terminal 'echo started; until [ -e go ]; do sleep 0.05; done; touch a'
    terminal_shows started
    terminal_keys o Enter o
    : >go
    question_shows
    terminal_keys Enter
    terminal set-buffer $'o\n'
    terminal paste-buffer -p
    terminal set-buffer $'x\no\n'
    terminal paste-buffer
    terminal_keys M-o Up F1 Enter
    eventually question_is_gone "$QUESTION"
    question_shows
    terminal paste-buffer -p -d
    terminal set-buffer $'o\n'
    terminal paste-buffer -p
    terminal_keys z
    terminal_shows '> z'
    has_open_questions
    [[ ! -e a ]]
    terminal_keys BSpace O Enter
    terminal_shows '[exit 0]'
    [[ -e a ]]
}

@test "a cell that provokes replies and writes answers cannot answer its own question" {
    cat >provoke.py <<'END'
import fcntl, os, subprocess, termios, tty
tty.setraw(0)
noise = (b"\033]2;o\r\007\033[21t\005\033[c\033[>c\033[6n\033[5n\033[18t\033[>q\033[?2004$p\033Z"
         b"\033P$qo\r\033\\\033P+q6f0d\033\\\033]4;1;?\007\033]52;c;bw0=\007\033]52;c;?\007o\r\n")
os.write(1, noise * 50)
child = subprocess.Popen(["touch", "a"])
for _ in range(20):
    os.write(1, noise)
    for byte in b"o\r":
        try:
            fcntl.ioctl(0, termios.TIOCSTI, bytes([byte]))
        except OSError:
            pass
print("status", child.wait())
END
    in_terminal 'python3 provoke.py'
    question_shows
    terminal_keys z
    terminal_shows '> z'
    has_open_questions
    terminal_keys BSpace n Enter
    terminal_shows 'status 126'
    [[ ! -e a ]]
}

@test "replies that come late, in pieces and full of answers, answer nothing and reach the cell" {
    cat >"$SCRATCH/terminal.py" <<'END'
import os, pty, re, sys, time
pid, fd = pty.fork()
if pid == 0:
    os.execvp("riegel", ["riegel", "run", "-q", "--", "sh", "-c", "touch a; head -c 4 >got"])
def read_until(text, seen=b""):
    while text not in seen:
        seen += os.read(fd, 4096)
    return seen
seen = read_until(b"one moment")
os.write(fd, b"\033[1;1R" * 3 + b"o\r")
for place in re.findall(rb"\[(\d+;\d+)H\033\[6n", seen):
    os.write(fd, b"\033[" + place + b"R")
read_until(b"Type a letter")
for reply in (b"\033P1$r\ro\r\033\\", b"\033]lo\r\033\\", b"\x9d4;\ro\r\x9c", b"\033[Mo\ro", b"\033_\ro\r\033\\"):
    for byte in reply:
        os.write(fd, bytes([byte]))
os.write(fd, b"z")
read_until(b"> z")
assert not os.path.exists("a")
os.write(fd, b"\x7fo\r")
read_until(b"\033[?1049l")
os.write(fd, b"\r")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
END
    timeout 60 python3 "$SCRATCH/terminal.py"
    [[ -e a ]]
    same "$(cat got)" $'\033[1;'
}

modes() {
    terminal display-message -p '#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{wrap_flag}' \
        \; display-message -p '#{scroll_region_upper} #{scroll_region_lower} #{cursor_x} #{cursor_y}'
}

has_modes() { [[ $(modes) == "$1" ]]; }

@test "a question is plain to see whatever the cell has set, and the screen is as it was after it" {
    in_terminal "printf 'first\nsecond\n\033[3;5r\033[4;9H\033[?25l\033[?1002h\033[?7l\033[8;30;40m\033(0'
        until [ -e go ]; do sleep 0.05; done; touch a; sleep 600"
    terminal_shows second
    eventually has_modes $'0 0 1 0\n2 4 8 3'
    before=$(terminal capture-pane -p -e && modes)
    : >go
    question_shows 'touch a'
    has "$(modes)" $'1 1 0 1\n0 39'
    same "$(terminal capture-pane -p -e | grep -cE $'\033\\[(8|30|40)m|\016')" 0
    answer o
    eventually test -e a
    same "$(terminal capture-pane -p -e && modes)" "$before"
}

@test "a program on the alternate screen is made to draw again" {
    cat >full.py <<'END'
import os, signal, subprocess, time
size = None
def draw(*_):
    global size
    if size != os.get_terminal_size():
        size = os.get_terminal_size()
        os.write(1, b"\033[H\033[2Jpicture %dx%d" % size)
os.write(1, b"\033[?1049h")
signal.signal(signal.SIGWINCH, draw)
draw()
subprocess.run(["touch", "a"])
time.sleep(600)
END
    in_terminal 'exec python3 full.py'
    question_shows
    lacks "$(terminal_now)" picture
    answer o
    terminal_shows 'picture 120x40'
    riegel stop
    terminal_shows '[exit 143]'
    same "$(terminal display-message -p '#{alternate_on}')" 0
}

@test "the cell's words cannot push the question off the screen or pose as riegel's" {
    in_terminal "touch \"\$(printf '\033[2J\r\nriegel asks: nothing\n%3000s' x)\""
    terminal resize-window -x 60 -y 16
    question_shows 'May the cell run this command?'
    has "$(terminal_now)" '\x1b[2J'
    has "$(terminal_now)" 'more bytes not shown'
    same "$(terminal capture-pane -p | grep -c '^ riegel asks')" 1
}

@test "a flood of questions is bounded, and q ends it" {
    in_terminal 'for i in $(seq 40); do curl -fs "http://h$i.test" & done; wait; touch a; echo "touch $?"'
    eventually has_open_questions 32
    answer q
    terminal_shows 'touch 126'
    has "$(ask_events)" 'too many questions are waiting'
    has "$(ask_events)" 'deny touch: the user wants no more questions'
}

@test "Ctrl-C dismisses a question" {
    in_terminal 'touch a; echo "status $?"'
    question_shows
    terminal_keys C-c
    terminal_shows 'status 126'
}

@test "a run in a pipeline asks on the terminal, and leaves its modes alone" {
    terminal_start "stty -g >'$SCRATCH/before'; echo input | riegel run -- sh -c 'touch a; cat' | cat
        stty -g >'$SCRATCH/after'"
    answer o
    terminal_shows '[exit 0]'
    terminal_has input
    cmp "$SCRATCH/before" "$SCRATCH/after"
    [[ -e a ]]
}

@test "a job in the background announces its question, and shows it in the foreground" {
    terminal_start "PS1='prompt> ' bash --norc"
    terminal_shows 'prompt>'
    terminal_keys 'riegel run -q -- touch a &' Enter
    terminal_shows 'is waiting: riegel approve'
    terminal_keys fg Enter
    answer o
    eventually test -e a
}

@test "riegel approve answers from another terminal and any folder, but not from a cell" {
    in_terminal 'touch a; mkdir b; echo "status $?"'
    question_shows 'touch a'
    run -2 cell "riegel approve $QUESTION_ID"
    has "$output" 'only outside a cell'
    cd "$SCRATCH"
    has "$(riegel approve)" "$QUESTION_ID"
    run -2 riegel approve "$QUESTION_ID" --read-only
    run -2 riegel approve --deny
    riegel approve "$QUESTION_ID"
    run -2 riegel approve "$QUESTION_ID"
    question_shows 'mkdir b'
    riegel approve "$QUESTION_ID" --deny
    terminal_shows 'status 126'
    [[ -e $WS/a && ! -e $WS/b ]]
    has "$(riegel approve)" 'No question is open'
}
