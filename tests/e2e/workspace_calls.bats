#!/usr/bin/env bats
# Corners of the system calls in which the broker has to do as the kernel does.
load common
load workspace

# alike [OPTION...] 'WANTED' runs the Python on standard input without a cell and in one. `call`
# goes to the C library itself, past the shim, as a static program would.
alike() {
    local text
    text="import ctypes, errno, os, resource
libc = ctypes.CDLL('libc.so.6', use_errno=True)
def call(name, *arguments):
    print('ok' if getattr(libc, name)(*arguments) >= 0 else errno.errorcode[ctypes.get_errno()])
$(cat)"
    same "$(riegel run -q "${@:1:$#-1}" -- python3 -c "$text" | xargs)" "${*: -1}"
    fresh_workspace
    same "$(python3 -c "$text" | xargs)" "${*: -1}"
}

@test "a path through /proc/self means the caller's descriptor, whatever the broker has open" {
    alike '0 122' <<'END'
for name in "a", "b", "a/sub", "b/sub":
    os.mkdir(name)
    os.close(os.open(f"{name}/first", os.O_CREAT))
folder = os.open("b", os.O_RDONLY)
for fd in range(folder + 1, folder + 61):
    os.dup2(folder, fd)
    os.mkdir(f"/proc/self/fd/{fd}/{fd}")
    os.mkdir(f"/dev/fd/{fd}/sub/{fd}")
print(len(os.listdir("a") + os.listdir("a/sub")) - 3, len(os.listdir("b") + os.listdir("b/sub")) - 1)
END
}

@test "a descriptor with O_PATH changes nothing, and one for reading does" {
    alike 'EBADF EBADF EBADF EBADF ok ok ok ok' <<'END'
os.close(os.open("f", os.O_CREAT))
for fd in os.open("f", os.O_PATH), os.open("f", os.O_RDONLY):
    call("fchmod", fd, 0o600)
    call("fchown", fd, -1, -1)
    call("futimens", fd, None)
    call("fsetxattr", fd, b"user.a", b"1", 1, 0)
END
}

@test "a process without a free descriptor leaves no file behind" {
    alike 'EMFILE False ok True' <<'END'
limit = resource.getrlimit(resource.RLIMIT_NOFILE)
for soft in 3, limit[0]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, limit[1]))
    call("open", b"lock", os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
    print(os.path.exists("lock"))
END
}

@test "a symlink on a mount with nosymfollow does not lead into the workspace" {
    ((EUID == 0)) || skip "needs to mount"
    mkdir "$SCRATCH/plain" "$SCRATCH/strict"
    mount -t tmpfs -o nosymfollow tmpfs "$SCRATCH/strict"
    alike --write "$SCRATCH/plain" --write "$SCRATCH/strict" 'ok ELOOP' <<END
for name in "plain", "strict":
    link = f"$SCRATCH/{name}/{os.path.basename(os.getcwd())}"
    os.symlink(os.getcwd(), link)
    call("mkdir", f"{link}/{name}".encode(), 0o700)
END
    umount "$SCRATCH/strict"
}
