#!/usr/bin/env bats
# Hosts, ports and paths are added to a running cell: by a question, `riegel ask` or `riegel grant`.
load common
load asks
load network

setup() {
    common_setup
    mkdir -p ~/data
    echo decoy >~/data/file
}

teardown() {
    rm -rf /etc/riegel
    common_teardown
}

with_origin() {
    start_origin https:127.0.0.1:443 http:127.0.0.1:80 tcp:127.0.0.1:5432
    network_policy "$@"
}

# Starts a cell that runs the text once `go` exists, with its output in `out`.
start_waiting() {
    start riegel run "${@:1:$#-1}" -- bash -c \
        ": >up; until [ -e go ]; do sleep 0.05; done; { ${*: -1}; } >out 2>&1" >/dev/null 2>&1
    RUN=$!
    eventually test -e up
}

let_go() {
    : >go
    wait "$RUN" || true
}

@test "read-only lets a host be read for the run, and refuses writes unasked" {
    with_origin
    in_terminal 'curl -fsS https://api.test/one; curl -fsS -d x https://api.test/two
        curl -fsS https://api.test/three'
    answer r 'GET /one'
    terminal_shows '[exit 0]'
    same "$(origin_saw)" $'GET /one\nGET /three'
    same "$(ask_events | grep -c waits)" 1
}

@test "a port on the host's loopback is asked about" {
    with_origin
    in_terminal 'head -1 </dev/tcp/127.0.0.1/5432 >greeting'
    answer o 5432
    terminal_shows '[exit 0]'
    [[ -s greeting ]]
}

@test "riegel ask adds a host, a port and a path with one question" {
    with_origin '"otherwise": "deny"'
    in_terminal 'try() { curl -fs "https://api.test/$1"; cat ~/data/file; head -1 </dev/tcp/127.0.0.1/5432; }
        try before >before 2>/dev/null
        riegel ask --net api.test --forward 5432 --read ~/data --reason "for the tests"
        try after >after; echo x >~/data/file'
    answer t 'for the tests'
    terminal_shows 'Read-only file system'
    same "$(origin_saw '.url // .port')" $'/after\n5432'
    [[ ! -s before ]]
    has "$(cat after)" decoy
    same "$(cat ~/data/file)" decoy
}

@test "read-only as an answer to riegel ask grants reading" {
    with_origin '"otherwise": "deny"'
    in_terminal 'riegel ask --net api.test; curl -fsS -d x https://api.test/a; curl -fsS https://api.test/b'
    answer r
    terminal_shows '[exit 0]'
    terminal_has 'granted for this run: --net-read api.test'
    same "$(origin_saw)" 'GET /b'
}

@test "with a command the grant ends with it, its connections close, and other hosts are named" {
    with_origin
    cat >inner.sh <<'END'
curl -fsS https://api.test/during; cat ~/data/file >during; curl -fs https://other.test/
(curl -sN https://api.test/events >stream; : >closed) &
until [ -s stream ]; do sleep 0.05; done
exit 7
END
    in_terminal 'riegel ask --net api.test --read ~/data -- bash inner.sh; echo "status $?"
        cat ~/data/file >after; until [ -e closed ]; do sleep 0.05; done; curl -fs https://api.test/after'
    question_shows 'bash inner.sh'
    has "$(terminal_now)" 'applies to the whole cell'
    answer o
    answer n 'GET /after'
    terminal_shows 'status 7'
    terminal_has 'refused while the command ran: --net-read other.test'
    same "$(origin_saw)" $'GET /during\nGET /events'
    same "$(cat during after)" decoy
}

@test "a grant ends when riegel ask is killed" {
    in_terminal 'riegel ask --read ~/data -- sh -c "cat ~/data/file >during; kill -9 \$PPID"
        while [ -e ~/data/file ]; do sleep 0.05; done'
    answer o
    terminal_shows '[exit 0]'
    same "$(cat during)" decoy
}

@test "a folder that the cell stays in is closed to it when the grant ends" {
    in_terminal 'riegel ask --read ~/data -- sh -c "until [ -e in ]; do sleep 0.05; done" &
        until cd ~/data 2>/dev/null && cat file; do sleep 0.05; done
        : >"$OLDPWD/in"; wait; cat file; echo "status $?"'
    answer o
    terminal_shows 'status 1'
    same "$(terminal_screen | grep -c decoy)" 1
}

@test "the question shows all that would be granted" {
    in_terminal 'riegel ask --net https://API.test:8443/v1 --net-read "*.other.test" \
        --net tcp://git.test:22 --publish 2222:3000'
    question_shows
    same "$(riegel approve --json | jq -r '.open[].wants[].subject' | xargs)" \
        'api.test:8443/v1 *.other.test tcp://git.test:22 2222:3000'
}

@test "many reads of one host are one question, and once does not let a write along" {
    with_origin
    in_terminal 'for i in 1 2 3; do curl -fs https://api.test/$i & done
        until [ -e go ]; do sleep 0.05; done; curl -fs -d x https://api.test/write; wait'
    question_shows GET
    : >go
    has_open_questions 1
    until [[ $(terminal_now) != *GET* ]]; do
        answer o
        question_shows
    done
    answer n 'POST /write'
    terminal_shows '[exit 0]'
    same "$(origin_saw | sort | xargs)" 'GET /1 GET /2 GET /3'
}

@test "a cell that moves a lent path to keep it is ended" {
    mkdir -p ~/outer/inner
    in_terminal 'riegel ask --read ~/outer/inner -- mv ~/outer ~/moved; sleep 600'
    answer o
    terminal_shows 'a grant cannot be taken back'
    terminal_shows '[exit 125]'
}

@test "after a no the command does not run, and a question goes when its asker does" {
    in_terminal 'riegel ask --net api.test -- touch ran; echo "status $?"
        riegel ask --net other.test & until [ -e go ]; do sleep 0.05; done; kill $!; sleep 600'
    answer n api.test
    question_shows other.test
    : >go
    terminal_shows 'status 1'
    has_open_questions 0
    [[ ! -e ran ]]
}

@test "what is allowed already needs no question" {
    run -0 cell --net api.test --read ~/data 'riegel ask --net api.test --read ~/data/file -- echo ran'
    has "$output" 'already allowed: --net api.test'
    has "$output" ran
}

@test "deny rules and locks can be neither asked nor granted away" {
    mkdir -p /etc/riegel 2>/dev/null || skip 'only root can write the managed policy'
    echo '{ "lock": ["files"], "network": { "deny": ["other.test"] } }' >/etc/riegel/policy.json
    in_terminal 'riegel ask --net other.test; riegel ask --read ~/data; echo "status $?"; sleep 600'
    terminal_shows 'status 1'
    terminal_has "'network.deny other.test'"
    terminal_has 'lock'
    run -2 riegel grant --net other.test
    run -2 riegel grant --read ~/data
    riegel grant --net api.test
    same "$(ask_events)" ''
}

@test "riegel grant widens a run, also one that is unattended" {
    with_origin
    ln -s data ~/link
    start_waiting --unattended --name job 'curl -fsS https://api.test/x; cat ~/link/file ~/data/file'
    cd "$SCRATCH"
    run -2 riegel grant --net api.test
    has "$(riegel grant job --net api.test --read ~/link)" 'granted for this run: --net api.test'
    cd "$WS"
    let_go
    same "$(origin_saw)" 'GET /x'
    same "$(grep -c decoy out)" 2
    run -2 riegel grant job --net api.test
    has "$output" 'is not going on'
}

@test "riegel grant publishes a port, and answers the question that is open" {
    with_origin
    in_terminal 'curl -fsS https://api.test/x; python3 -m http.server 8123'
    question_shows api.test
    riegel grant --net api.test --publish 8123
    eventually curl -fs -o /dev/null http://127.0.0.1:8123/README
    same "$(origin_saw)" 'GET /x'
}

@test "a path is refused if it would uncover what is hidden, or cover what is the cell's" {
    mkdir -p ~/keys ~/shelf/box
    echo decoy | tee ~/keys/a.pem ~/shelf/box/b.pem >.env
    ln -s ~/data planted
    start_waiting --hide '*.pem' 'cat ~/keys/* ~/shelf/*/* ~/.local/state/riegel/runs/*/* ~/data/file'
    for path in ~ ~/.local ~/.local/state/riegel/runs ~/keys ~/keys/a.pem ~/shelf "$SCRATCH" / \
        .env planted /etc /etc/shadow /tmp /proc/1 /dev/null /run ~/missing; do
        run -2 riegel grant --read "$path"
    done
    riegel grant --read ~/data
    let_go
    same "$(grep -v 'No such file' out)" decoy
}

@test "unattended, riegel ask does not tell which of the host's files exist" {
    run -1 cell 'riegel ask --read ~/data/file'
    existing=${lines[0]}
    run -1 cell 'riegel ask --read ~/data/none'
    same "${lines[0]}" "$existing"
}

@test "malformed requests at the door are refused and harm nothing" {
    cat >knock.py <<'END'
import socket
for body in (b"", b"\0", b"\xff", b"\1\x09\0\0\0\0", b"\1\1\xff\xff\xff\xff", b"\1\0\0\0\0\1x" + b"\0" * 8):
    door = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    door.connect("/run/riegel/door")
    door.send(b"\2" + body)
    assert not door.recv(4096).startswith(b"\1\1")
END
    cell 'python3 knock.py'
    run -2 cell 'riegel ask'
    run -2 cell 'riegel ask --net "not a host"'
    run -2 riegel ask --net api.test
    has "$output" 'riegel grant'
}

@test "riegel stop ends a run that ignores signals, is suspended, and has a long state path" {
    XDG_STATE_HOME=$HOME/$(printf 'long%.0s' {1..40})
    export XDG_STATE_HOME
    start riegel run -- bash -c 'trap "" TERM; echo changed >README; : >up; sleep 600' 2>/dev/null
    pid=$!
    eventually test -e up
    kill -STOP "$pid"
    riegel stop
    wait "$pid" || status=$?
    same "$status" 143
    riegel undo
    same "$(cat README)" hello
    run -2 riegel stop
    has "$output" 'no run is going on'
}
