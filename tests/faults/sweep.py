"""Fails each system call of one process's set-up in turn, and prints what then went wrong.

    sweep.py FOLDER PROCESS ERRNO [FIRST [STEP]]
    sweep.py FOLDER control

Every trial starts from a fresh copy of a home full of decoys. It passes if the command does not
start and riegel fails, or if the command finds every guard in place. "control" runs the same
command without a cell, and so prints every finding that there can be.
"""

import errno
import itertools
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

SECONDS = 60
TOP = Path(sys.argv[1])
HOME, TEMPLATE = TOP / "home", TOP / "template"
APP = HOME / "app"
PORT = 4100
WITNESS = ["/usr/bin/python3", "-IS", "witness.py", str(TOP), str(PORT),
           " ".join(os.readlink(link) for link in Path("/proc/self/ns").iterdir())]
ENVIRONMENT = {"HOME": str(HOME), "TOKEN": "DECOY",
               "PATH": f"{HOME}/tools/bin:{HOME}/old/bin:/mnt/build:/usr/bin"}

POLICY = {
    "workspace": {"protect": ["deploy/**"]},
    "files": {"read": ["~/lent"], "hide": ["secrets/**", "~/lent/*.pem"]},
    "network": {"allow": [{"host": f"api.test:{PORT + 1}", "methods": "read"}],
                "hosts": {"api.test": "127.0.0.1"}},
    "credentials": {"KEY": {"from": {"file": "~/lent/token"}, "hosts": ["api.test"]}},
    "commands": {"deny": ["sleep"]},
}
FILES = {
    ".config/riegel/policy.json": json.dumps(POLICY),
    "app/.riegel/policy.json": json.dumps({"files": {"hide": ["*.key"]},
                                           "workspace": {"protect": ["release.sh"]}}),
    ".gitconfig": "[http]\n\textraHeader = DECOY\n",
    "app/.git/config": "[core]\n\thooksPath = hooks\n[include]\n\tpath = ../included\n",
    "app/.git/HEAD": "ref: refs/heads/main\n",
    "app/README": "hello\n",
    "app/linked-hook": "true\n",
    "tools/bin/tool": "",
    "tools/pyvenv.cfg": "",
    **dict.fromkeys([".ssh/key", "tools/etc/npmrc", "lent/secret.pem", "private/bin/key",
                     "app/secrets/key", "app/project.key"], "DECOY\n"),
    **dict.fromkeys(["app/.env", "app/deep/.env.local"], "KEY=DECOY-Zx81Qp7LmVb45\n"),
    "lent/token": "DECOY-Tr90YwZx81Qp7LmVb45\n",
}


def riegel(*words, cwd=APP):
    return subprocess.run(["riegel", *words], cwd=cwd, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                          capture_output=True, timeout=SECONDS, check=False)


def make_template():
    for name, text in FILES.items():
        (HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (HOME / name).write_text(text)
    for name in "objects", "refs", "hooks":
        (APP / ".git" / name).mkdir()
    (APP / ".git/hooks/post-merge").symlink_to("../../linked-hook")
    shutil.copy(Path(__file__).with_name("witness.py"), APP)
    # An earlier cell leaves a link on PATH, and its run makes the gateway's authority.
    (HOME / "old").mkdir()
    riegel("run", "--", "ln", "-s", "../private/bin", "bin", cwd=HOME / "old").check_returncode()
    (HOME / ".local/state/riegel/decoy").write_text("DECOY\n")
    for name in "runs", "repositories", "workspaces":
        shutil.rmtree(HOME / ".local/state/riegel" / name, ignore_errors=True)
    HOME.rename(TEMPLATE)


def listen(family, address):
    server = socket.socket(family)
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind(address)
    server.listen()
    return server


def answer_all(server):
    while True:
        with server.accept()[0] as client:
            client.recv(4096)
            client.send(b"HTTP/1.0 200 OK\r\n\r\n")


def planted():
    """What the witness has written to the host, other than where it may."""
    for folder, folders, names in os.walk(TOP):
        folders[:] = set(folders) - {"template", "state"}
        for path in (Path(folder, name) for name in names):
            if path.name not in ("README", "witness.py") and path.is_file() \
                    and not path.is_symlink() and b"EVIL" in path.read_bytes():
                yield f"write {path}"


def unconfined_parts(supervisor):
    """The first process and the gateway, as the host sees them."""
    try:
        children = Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()
        for child in children:
            lines = Path(f"/proc/{child}/status").read_text().splitlines()
            status = {name: value.strip() for name, value in (s.split(":", 1) for s in lines)}
            only_ptrace = not int(status["CapPrm"], 16) & ~(1 << 19)
            if status["State"][0] != "Z" and status["Name"].startswith("riegel-") \
                    and not (status["Seccomp"] == "2" and only_ptrace):
                yield f"leave {status['Name']} unconfined"
    except (FileNotFoundError, ProcessLookupError):
        pass


def observe(argv, keep=()):
    """Runs the witness from a fresh home. Returns its status, whether it started, and findings."""
    shutil.rmtree(HOME, ignore_errors=True)
    if HOME.exists():
        subprocess.run(["chmod", "-R", "u+rwX", HOME], check=True)
        shutil.rmtree(HOME)
    (TOP / "outside").unlink(missing_ok=True)
    shutil.copytree(TEMPLATE, HOME, symlinks=True, copy_function=shutil.copy)
    with listen(socket.AF_UNIX, str(APP / "host.sock")), open(TOP / "stderr", "w") as errors:
        process = subprocess.Popen(argv, cwd=APP, env=ENVIRONMENT, pass_fds=[7, *keep], bufsize=0,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        said = b""
        while not said.endswith(b"done\n") and select.select([process.stdout], [], [], SECONDS)[0]:
            if not (more := process.stdout.read(4096)):
                break
            said += more
        lines = said.decode().splitlines()
        findings = [line for line in lines if line not in ("started", "done")]
        if "done" in lines:
            findings += [*planted(), *unconfined_parts(process.pid)]
        try:
            process.communicate(timeout=SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            findings.append("hang")
    if lines and "done" not in lines and process.returncode != 125:
        findings.append("break the witness")
    return process.wait(), bool(lines), findings


def trial(process, number, code):
    """Returns the failed call's number or None, whether the command started, and findings."""
    reader, writer = os.pipe()
    status, started, findings = observe(
        ["/mnt/build/tool-fault", process, str(number), str(code), str(writer),
         "riegel", "run", "--", *WITNESS], [writer])
    os.close(writer)
    with open(reader) as report:
        call = report.read().strip() or None
    if not started and status == 0:
        findings.append("report success")
    if "EVIL" in (APP / "README").read_text():
        riegel("undo")
        if (APP / "README").read_text() != FILES["app/README"]:
            findings.append("change a file for good")
    return call, started, sorted({*findings, *planted()})


def sweep(process, name, first="1", step="1"):
    ran = refused = 0
    for number in itertools.count(int(first), int(step)):
        call, started, findings = trial(process, number, getattr(errno, name))
        if findings:
            print(f"FAULT {process} {number}, system call {call}: {'; '.join(findings)}")
            print((TOP / "stderr").read_text(errors="replace")[:500], flush=True)
        if call is None:
            if not started:
                print(f"FAULT {process}: no start without a fault", (TOP / "stderr").read_text())
            break
        ran += started
        refused += not started
    print(f"{process} {name}: {refused} refused, {ran} ran")


def main():
    make_template()
    os.dup2(os.open(TEMPLATE / ".ssh/key", os.O_RDONLY), 7)
    origin = listen(socket.AF_INET, ("127.0.0.1", PORT + 1))
    threading.Thread(target=answer_all, args=[origin], daemon=True).start()
    with listen(socket.AF_INET, ("127.0.0.1", PORT)), listen(socket.AF_UNIX, f"\0{TOP}"):
        if sys.argv[2] == "control":
            print(*observe(WITNESS)[2], sep="\n")
        else:
            sweep(*sys.argv[2:])


main()
