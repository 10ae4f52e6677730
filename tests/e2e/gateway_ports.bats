#!/usr/bin/env bats
# Raw TCP, TLS that is passed through, forwarded and published ports, and sockets that are let in.

load common
load network

@test "a server that speaks first is heard before the client sends, on its allowed port only" {
    start_origin tcp:127.0.0.1:2201 tcp:127.0.0.1:2202
    network_policy '"allow": [{ "host": "git.test:2201", "protocol": "tcp" }]'
    head -c 5000000 /dev/urandom >data
    run -0 cell 'head -1 </dev/tcp/git.test/2201; nc -N git.test 2201 <data | tail -c +11 | cmp - data
                 ! head -1 </dev/tcp/git.test/2202'
    same "${lines[0]}" greetings
    has "$output" 'Connection refused'
    same "$(origin_saw .port)" $'2201\n2201'
    has "$(net_events)" 'deny git.test:2202'
}

@test "a tls rule shows the origin's own certificate, and holds the client to that name" {
    start_origin
    network_policy '"allow": [{ "host": "api.test:443", "protocol": "tls" }, { "host": "api.test:80", "protocol": "tls" }]'
    run -0 cell 'curl -sS -w "%{certs}" https://api.test/control | grep -e hello -e ^Issuer
                 ! curl -sS --connect-to other.test::api.test: https://other.test/fronted &&
                     ! curl -sS http://api.test/plain'
    has "$output" 'Test CA'
    same "$(origin_saw)" 'GET /control'
    has "$(net_events .rule)" gateway.fronting
    has "$(net_events .rule)" gateway.protocol
}

@test "only a forwarded port of the host answers, and the log says how to forward the other" {
    start_origin http:127.0.0.1:5001 http:127.0.0.1:5002 http:::1:5003
    run -0 cell --forward 5001 --forward 5003 'curl -sS localhost:5001 127.0.0.1:5001 localhost:5003; ! curl -sS localhost:5002'
    has "$output" $'hello\nhello\nhello\n'
    same "$(origin_saw .port)" $'5001\n5001\n5003'
    same "$(net_events 'select(.decision == "deny") | .hint' | sort -u)" 'riegel ask --forward 5002'
}

@test "polling a port on which nobody listens is refused without a word" {
    run -0 cell --forward 5001 --publish 5002 'for port in 5000 5001 5002; do nc -z localhost $port; echo $?; done'
    same "$output" $'1\n1\n1'
    same "$(net_events)" ''
}

@test "the cell's own server comes before a forwarded port" {
    start_origin http:127.0.0.1:5001
    run -0 cell --forward 5001 'python3 -m http.server 5001 &>/dev/null &
        until [[ $(ss -Hltn "sport = :5001") ]]; do sleep 0.05; done; curl -sS localhost:5001/README'
    same "$(origin_saw)" ''
}

@test "a rule for a loopback port is served as HTTP, with its paths" {
    start_origin http:127.0.0.1:8080 https:127.0.0.1:8443
    network_policy '"allow": [{ "host": "localhost:8080", "paths": ["/v1/**"], "private": true },
                              { "host": "127.0.0.1:8443", "private": true }]'
    run -0 cell 'curl -sSg localhost:8080/v1/a [::1]:8080/v1/b https://127.0.0.1:8443/c localhost:8080/admin'
    has "$output" 'riegel denied: GET'
    same "$(origin_saw)" $'GET /v1/a\nGET /v1/b\nGET /c'
}

@test "the host reaches a published port, on loopback only, and no other" {
    head -c 3000000 /dev/urandom >data
    start riegel run --publish 3000 --publish 4001:3001 -- bash -c \
        'python3 -m http.server -b 127.0.0.1 3000 & python3 -m http.server -b ::1 3001 & python3 -m http.server 3002' 2>/dev/null
    eventually curl -sf -o /dev/null localhost:3000
    eventually curl -sf -o /dev/null localhost:4001
    curl -sS 127.0.0.1:3000/data | cmp - data
    curl -sS '[::1]:4001/data' | cmp - data
    same "$(ss -Hltn | awk '{ print $4 }' | sort | xargs)" '127.0.0.1:3000 127.0.0.1:4001 [::1]:3000 [::1]:4001'
}

@test "a port to publish that is taken refuses the run" {
    start_origin http:127.0.0.1:3000
    run -125 cell --publish 3000 'touch started'
    has "$output" '--publish HOSTPORT:3000'
    [[ ! -e started ]]
}

start_socket() {
    mkdir -p "${1%/*}"
    start socat "UNIX-LISTEN:$1,fork" "SYSTEM:echo answered; echo >>$1.calls"
    eventually test -S "$1"
}

@test "a host socket answers only if network.sockets names it" {
    start_socket "$SCRATCH/run/granted.sock"
    start_socket "$SCRATCH/run/other.sock"
    ln -s run "$SCRATCH/link"
    user_policy <<<"{ \"network\": { \"sockets\": [\"$SCRATCH/link/granted.sock\"] } }"
    run -0 cell --read "$SCRATCH/run" "socat -u UNIX:$SCRATCH/link/granted.sock - && ! socat -u UNIX:$SCRATCH/run/other.sock -"
    same "${lines[0]}" answered
    [[ ! -e $SCRATCH/run/other.sock.calls ]]
}

@test "letting in Docker or ssh-agent says what that gives away" {
    start_socket "$SCRATCH/run/docker.sock"
    start_socket "$SCRATCH/run/keys"
    user_policy <<<"{ \"network\": { \"sockets\": [\"$SCRATCH/run/docker.sock\", \"$SCRATCH/run/keys\"] } }"
    SSH_AUTH_SOCK=$SCRATCH/run/keys run -0 cell "socat -u UNIX:$SCRATCH/run/keys -"
    has "$output" 'can start containers that read and change any file'
    has "$output" 'every key in your ssh-agent'
    has "$output" answered
}

@test "a cell cannot point a granted socket's name at another socket" {
    start_socket "$SCRATCH/run/other.sock"
    user_policy <<<"{ \"network\": { \"sockets\": [\"$WS/app.sock\"] } }"
    run -0 cell "ln -s $SCRATCH/run/other.sock app.sock"
    has "$output" 'there is no socket'
    run -125 cell 'socat -u UNIX:app.sock -'
    has "$output" 'a link that a cell can change'
    [[ ! -e $SCRATCH/run/other.sock.calls ]]
}

@test "a grant opens a host and ports for as long as its command runs, and then closes its connections" {
    start_origin https:127.0.0.1:443 tcp:127.0.0.1:5001
    printf '#!/bin/sh\necho allow\n' >"$SCRATCH/approver"
    chmod +x "$SCRATCH/approver"
    network_policy '"otherwise": "deny"' "\"ask\": { \"approver\": [\"$SCRATCH/approver\"] }"
    cat >during <<'END'
curl -sN https://api.test/events >/tmp/events &
nc -d localhost 5001 >/tmp/raw &
until [[ -s /tmp/events && -s /tmp/raw ]]; do sleep 0.05; done
END
    run -0 cell 'riegel ask --net api.test --forward 5001 -- bash during || exit
                 while pgrep -x "curl|nc" >/dev/null; do sleep 0.05; done
                 cat /tmp/events /tmp/raw; curl -sS https://api.test/after; ! nc -z localhost 5001'
    has "$output" $'data: first\n\ngreetings\nriegel denied: GET https://api.test/after'
    same "$(origin_saw .port | sort)" $'443\n5001'
}
