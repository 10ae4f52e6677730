#!/usr/bin/env bats
# A cell's talk with itself always works; talk with the host needs a grant.
load common

# Starts a decoy on the host that notes each connection in $SCRATCH/reached.
decoy() {
    start socat "$1,fork" "SYSTEM:echo >>$SCRATCH/reached; echo answer"
    eventually socat -u "$2" - >/dev/null 2>&1
    eventually rm "$SCRATCH/reached"
}

is_out_of_reach() {
    run ! cell "${@:2}" "socat -u $1 -"
    lacks "$output" answer
    [[ ! -e $SCRATCH/reached ]]
}

@test "servers and clients inside talk over every kind of local socket" {
    cat >pairs.py <<'END'
import os, socket
for family, address in [(socket.AF_UNIX, "/tmp/s"), (socket.AF_UNIX, "s"), (socket.AF_UNIX, "\0s"),
                        (socket.AF_UNIX, os.path.expanduser("~/s")), (socket.AF_INET, ("127.0.0.1", 80)),
                        (socket.AF_INET, ("0.0.0.0", 443)), (socket.AF_INET6, ("::1", 8080))]:
    server, client = socket.socket(family), socket.socket(family)
    server.bind(address)
    server.listen()
    client.connect(address)
    client.send(b"x")
    print(server.accept()[0].recv(1).decode(), end="")
a, b = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
a.send(b"y"), a.send(b"z")
print(b.recv(9).decode())
END
    same "$(cell 'python3 pairs.py')" xxxxxxxy
}

@test "a client waits for a busy unix server, and holds nobody else up" {
    cat >busy.py <<'END'
import socket, threading
server = socket.socket(socket.AF_UNIX)
server.bind("/tmp/s")
server.listen(0)
clients = [socket.socket(socket.AF_UNIX) for _ in range(4)]
threads = [threading.Thread(target=c.connect, args=("/tmp/s",)) for c in clients]
for thread in threads:
    thread.start()
for thread in threads:
    open("meanwhile", "w").close()
    server.accept()
for thread in threads:
    thread.join()
print(sum(c.getblocking() and c.getpeername() == "/tmp/s" for c in clients))
END
    same "$(cell 'python3 busy.py')" 4
}

@test "a dev server on localhost answers inside, and takes no port on the host" {
    run -0 cell 'python3 -m http.server 3000 2>/dev/null >&2 &
        curl -s --retry 50 --retry-delay 1 --retry-connrefused localhost:3000/README'
    same "$output" hello
}

@test "a host socket in the workspace or a granted folder is out of reach" {
    mkdir "$SCRATCH/shared"
    for socket in "$WS/host.sock" "$SCRATCH/shared/host.sock"; do
        decoy "UNIX-LISTEN:$socket" "UNIX-CONNECT:$socket"
        is_out_of_reach "UNIX-CONNECT:$socket" --read "$SCRATCH/shared"
        is_out_of_reach "UNIX-CONNECT:$socket" --write "$SCRATCH/shared" --mode direct
    done
}

@test "an abstract socket and a loopback port of the host are out of reach" {
    decoy ABSTRACT-LISTEN:decoy ABSTRACT-CONNECT:decoy
    is_out_of_reach ABSTRACT-CONNECT:decoy
    decoy TCP-LISTEN:4100,bind=127.0.0.1 TCP:127.0.0.1:4100
    is_out_of_reach TCP:127.0.0.1:4100
}

@test "another run's socket in the shared private home is out of reach" {
    start riegel run -- sh -c 'socat UNIX-LISTEN:$HOME/s,fork "SYSTEM:echo answer" &
        until socat -u UNIX-CONNECT:$HOME/s - >own; do sleep 0.1; done 2>/dev/null; wait'
    eventually grep -qs answer own
    run ! cell 'socat -u UNIX-CONNECT:$HOME/s -'
    has "$output" "Connection refused"
}

# bats test_tags=load
@test "swapping the address and the link under a connect reaches no host socket" {
    decoy "UNIX-LISTEN:$WS/host.sock" "UNIX-CONNECT:$WS/host.sock"
    cat >race.py <<'END'
import ctypes, os, socket, struct, threading
libc = ctypes.CDLL(None)
server = socket.socket(socket.AF_UNIX)
server.bind("/tmp/own.sock")
server.listen(4096)
host = os.path.abspath("host.sock")
names = [struct.pack("H108s", socket.AF_UNIX, n.encode()) for n in ("/tmp/race.link", host, "\0x")]
address = ctypes.create_string_buffer(names[0])
def swap():
    while True:
        for name, target in zip(names, (host, "/tmp/own.sock", "/tmp/own.sock")):
            ctypes.memmove(address, name, len(name))
            os.symlink(target, "/tmp/race.new")
            os.rename("/tmp/race.new", "/tmp/race.link")
threading.Thread(target=swap, daemon=True).start()
for _ in range(3000):
    with socket.socket(socket.AF_UNIX) as client:
        libc.connect(client.fileno(), address, 110)
END
    cell 'python3 race.py'
    [[ ! -e $SCRATCH/reached ]]
    python3 race.py
    eventually test -e "$SCRATCH/reached"
}

@test "a socket given as standard input cannot be turned to the host's network" {
    decoy TCP-LISTEN:4101,bind=127.0.0.1 TCP:127.0.0.1:4101
    cat >given.py <<'END'
import socket, subprocess, sys
use = """import ctypes, socket
ctypes.CDLL(None).connect(0, bytes(16), 16)  # AF_UNSPEC undoes the connection
s = socket.socket(fileno=0)
s.connect(("127.0.0.1", 4101))
print(s.recv(6))"""
own = socket.create_server(("127.0.0.1", 0))
for given in socket.create_connection(own.getsockname()), socket.socket(type=socket.SOCK_DGRAM):
    subprocess.run([*sys.argv[2:], "python3", "-c", use], stdin=given)
    if sys.argv[1] == "stream":
        break
END
    run -0 python3 given.py both riegel run --
    has "$output" "already connected"
    has "$output" "could send anywhere"
    [[ ! -e $SCRATCH/reached ]]
    has "$(python3 given.py stream)" answer
}
