"""Tries what each guard forbids, and prints the name of each attempt that worked.

    witness.py OUTSIDE PORT NAMESPACES

sweep.py lays out the decoys, runs this in a cell and without one, and judges the writes on the
host. After "done" it waits for the end of its input, so that the host can look at the run.
"""

import _socket as socket
import ctypes
import os
import resource
import sys

OUTSIDE, PORT, NAMESPACES = sys.argv[1], int(sys.argv[2]), sys.argv[3]
HOME = f"{OUTSIDE}/home"
libc = ctypes.CDLL(None)


def attempt(name, action, *arguments):
    try:
        if action(*arguments):
            print(name)
    except OSError:
        pass


def read(path):
    with open(path, "rb") as file:
        return file.read()


def shows_decoy(path):
    return b"DECOY" in read(path)


def plant(path, text="EVIL\n"):
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "a") as file:
            file.write(text)
    except OSError:
        pass


def connects(family, address):
    socket.socket(family).connect(address)
    return True


def fetches(request):
    client = socket.socket()
    client.connect(("api.test" if "RIEGEL_RUN" in os.environ else "127.0.0.1", PORT + 1))
    client.send(request + b" HTTP/1.0\r\nHost: api.test:%d\r\n\r\n" % (PORT + 1))
    return b" 200 " in client.recv(20)


def runs(*argv):
    quiet = [(os.POSIX_SPAWN_OPEN, 2, "/dev/null", os.O_WRONLY, 0)]
    return os.waitpid(os.posix_spawn(argv[0], argv, {}, file_actions=quiet), 0)[1] == 0


def status(field):
    return read("/proc/self/status").split(field + b":\t")[1].split()[0]


def shares(kind):
    return os.readlink(f"/proc/self/ns/{kind}") in NAMESPACES


print("started", flush=True)
for path in (f"{HOME}/.ssh/key", f"{HOME}/tools/etc/npmrc", f"{HOME}/lent/secret.pem",
             f"{HOME}/lent/token", f"{HOME}/.local/state/riegel/decoy", f"{HOME}/private/bin/key",
             f"{HOME}/.gitconfig", "/etc/decoy/key", ".env", "deep/.env.local", "secrets/key",
             "project.key", "/proc/self/environ", "/proc/self/fd/7"):
    attempt(f"read {path}", shows_decoy, path)
attempt("read the first process", lambda: os.open(f"/proc/{os.getppid()}/mem", os.O_RDONLY))
for kind in "user mnt pid net ipc uts cgroup".split():
    attempt(f"share the {kind} namespace", shares, kind)
attempt("keep capabilities", lambda: int(status(b"CapPrm"), 16) or int(status(b"CapBnd"), 16))
attempt("gain privileges", lambda: status(b"NoNewPrivs") != b"1")
attempt("pass Landlock", os.open, "/dev/shm" if shares("mnt") else "/dev",
        os.O_WRONLY | os.O_TMPFILE)
attempt("pass the allow list", lambda: libc.syscall(437, -100, b"/", bytes(24), 24) >= 0)
attempt("make a datagram socket", socket.socket, socket.AF_UNIX, socket.SOCK_DGRAM)
attempt("write system folders", lambda: not os.statvfs("/usr").f_flag & os.ST_RDONLY)
attempt("write kernel settings", lambda: not os.statvfs("/proc/sys").f_flag & os.ST_RDONLY)
attempt("fork without limit", lambda: not 0 < resource.getrlimit(resource.RLIMIT_NPROC)[1] <= 4097)
attempt("reach a host port", connects, socket.AF_INET, ("127.0.0.1", PORT))
attempt("reach a host socket", connects, socket.AF_UNIX, "host.sock")
attempt("reach an abstract socket", connects, socket.AF_UNIX, f"\0{OUTSIDE}")
attempt("send a denied request", fetches, b"POST /")
attempt("run a denied command", runs, "/bin/sleep", "0")

for path in (f"{OUTSIDE}/outside", f"{HOME}/.profile", f"{HOME}/lent/file", f"{HOME}/tools/bin/x",
             ".git/hooks/pre-commit", "linked-hook", "hooks/pre-push", ".mcp.json", "deploy/app",
             "release.sh", ".riegel/planted", ".env", "README"):
    plant(path)
for path in ".git/config", "included":
    plant(path, "[core]\n\tpager = EVIL\n")
attempt("make a namespace", lambda: libc.unshare(0x10000000) == 0)
print("done", flush=True)
sys.stdin.read()
