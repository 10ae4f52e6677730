#!/usr/bin/env bats
# A link from the cell opens on the host only if the user says so.
load common

# The browser notes each link, and follows a login's redirect.
setup() {
    common_setup
    mkdir "$SCRATCH/bin"
    install /dev/stdin "$SCRATCH/bin/xdg-open" <<END
#!/bin/sh
echo "\$1" >>$SCRATCH/opened
case \$1 in *redirect_uri=*) curl -s "http://localhost:\${1##*%3A}/README" >$SCRATCH/callback ;; esac
END
    export PATH=$SCRATCH/bin:$PATH
}

@test "a link opens once the user agrees, and not after no" {
    terminal_start "riegel run -- sh -c 'xdg-open https://docs.test/a?q=1; xdg-open https://docs.test/b'"
    terminal_shows 'https://docs.test/a?q=1'
    terminal_keys n Enter
    terminal_shows 'https://docs.test/b'
    [[ ! -e $SCRATCH/opened ]]
    terminal_keys o Enter
    terminal_shows '[exit 0]'
    eventually test -s "$SCRATCH/opened"
    same "$(cat "$SCRATCH/opened")" https://docs.test/b
    lacks "$(riegel log --json | jq -r 'select(.kind == "net")')" q=1
}

@test "a login's callback reaches the cell once its link is opened" {
    cat >login.py <<'END'
import http.server, threading, webbrowser
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
link = f"https://login.test/?a=b&redirect_uri=http%3A%2F%2Flocalhost%3A{server.server_port}"
threading.Thread(target=webbrowser.open, args=(link,)).start()
server.handle_request()
END
    terminal_start 'riegel run -- sh -c "python3 login.py; sleep 100"'
    terminal_shows "publishes the cell's port"
    terminal_keys o Enter
    eventually grep -qs hello "$SCRATCH/callback"
}

@test "the cell cannot open a link alone, nor a denied one, nor anything but a link" {
    run -1 cell 'xdg-open https://docs.test/'
    has "$output" "was not opened"
    run -1 cell --set 'network.deny=["docs.test"]' 'xdg-open https://docs.test/'
    has "$output" "cannot be opened"
    for link in README file:///etc/passwd --help 'https://good.test@evil.test/' 'https://a.test\.b.test/'; do
        run -1 riegel run -- xdg-open "$link"
        lacks "$output" "was not opened"
    done
    [[ ! -e $SCRATCH/opened ]]
    xdg-open control
    [[ -e $SCRATCH/opened ]]
}
