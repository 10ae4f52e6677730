#!/usr/bin/env bats
# Machines that are laid out, mounted or restricted unlike this one.
load common

teardown() {
    rm -f /etc/ssh/ssh_config.d/site.conf
    common_teardown
}

# Gives the scratch folder to the ordinary user, and runs a command as that user.
as_dev() {
    chown -R dev: "$SCRATCH"
    setpriv --reuid dev --regid dev --clear-groups "$@"
}

# forbidding 'CALL[:FLAG]...' COMMAND... runs it under a filter that answers those calls with EPERM.
forbidding() {
    timeout 60 python3 -c 'import ctypes, os, struct, sys
lib = ctypes.CDLL("libseccomp.so.2")
lib.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(lib.seccomp_init(0x7fff0000))
for name, _, flag in (word.partition(":") for word in sys.argv[1].split()):
    test = struct.pack("IIQQ", 0, 7, int(flag or "0", 0), int(flag or "0", 0))  # masked equality
    number = lib.seccomp_syscall_resolve_name(name.encode())
    assert lib.seccomp_rule_add_array(rules, 0x50001, number, bool(flag), test) == 0
assert lib.seccomp_load(rules) == 0
os.execvp(sys.argv[2], sys.argv[2:])' "$@"
}

@test "under a filter that forbids user namespaces, mounts or network set-up, the step is named" {
    forbidding reboot riegel run -- touch control
    local case
    for case in 'clone:0x10000000 unshare:0x10000000/user and pid namespaces' \
        'mount mount_setattr fsopen open_tree move_mount/mounts' 'unshare:0x40000000/network namespace'; do
        run -125 forbidding "${case%/*}" riegel run -- touch started
        has "$output" "${case#*/}"
        has "$output" hint:
        same "$(grep -c '^riegel: ' <<<"$output")" 1
    done
    [[ -e control && ! -e started ]]
}

@test "with a container's few devices, and neither tun nor FUSE, every guard holds" {
    start sleep 1005
    echo DECOY >"$HOME/key"
    local try='ps -eo args; cat ~/key; echo x >.git/hooks/pre-commit; ls /dev/fuse /dev/net; echo >made'
    run -0 bwrap --bind / / --dev /dev riegel run -- bash -c "$try"
    lacks "$output" 'sleep 1005'
    lacks "$output" DECOY
    [[ -e made && ! -e .git/hooks/pre-commit ]]
    run -0 bwrap --bind / / --dev /dev bash -c "$try"
    has "$output" 'sleep 1005'
    has "$output" DECOY
    has "$output" "cannot access '/dev/fuse'"
}

@test "ssh takes root's included settings from an ordinary user's cell" {
    ((EUID == 0)) || skip "writing the system's settings takes root"
    printf 'Host git.test\n    Port 2222\n' >/etc/ssh/ssh_config.d/site.conf
    run -0 as_dev riegel run -- sh -c 'ssh -G git.test </dev/null; id'
    has "$output" 'port 2222'
    has "$output" 'uid=4242(dev) gid=4242(dev)'
    lacks "$output" 'Bad owner'
}

# Copies programs into $1/bin and their libraries into the store, and points them there.
install_in_store() {
    local folder=$STORE/$1/bin program loader
    shift
    mkdir -p "$folder" "$STORE/libs/lib"
    for program; do
        cp "$program" "$folder"
        loader=$(patchelf --print-interpreter "$program" 2>/dev/null) || continue
        ldd "$program" | grep -o '/[^ ]*' | xargs cp -n -t "$STORE/libs/lib"
        patchelf --set-interpreter "/nix/store/libs/lib/${loader##*/}" "$folder/${program##*/}"
        patchelf --force-rpath --set-rpath /nix/store/libs/lib "$folder/${program##*/}"
    done
}

@test "on a machine with only a store, as NixOS, programs run through their chains of links" {
    local root=$SCRATCH/root parts
    STORE=$root/nix/store
    mapfile -t parts < <(find /mnt/build -type f -executable -name 'riegel*')
    install_in_store riegel "${parts[@]}"
    install_in_store tools /bin/dash /bin/ls
    mkdir -p "$STORE"/{system,profile}/bin "$root"/{etc,run,nix/var/nix/profiles}
    ln -s /nix/store/tools/bin/dash "$STORE/system/bin/sh"
    ln -s /nix/store/system "$root/run/current-system"
    ln -s /nix/store/tools/bin/ls "$STORE/profile/bin/ls"
    ln -s /nix/store/profile "$root/nix/var/nix/profiles/profile-1-link"
    ln -s profile-1-link "$root/nix/var/nix/profiles/profile"
    ln -s /nix/var/nix/profiles/profile "$HOME/.nix-profile"
    cp /etc/{passwd,group} "$root/etc"
    on_nixos() {
        bwrap --bind "$root" / --bind /proc /proc --dev /dev --bind "$HOME" "$HOME" \
            --setenv PATH "$HOME/.nix-profile/bin:/run/current-system/bin" "$@"
    }
    local try='ls -d /usr /lib /bin; ls; echo made >made; echo x >/nix/store/planted'

    run -2 on_nixos /nix/store/riegel/bin/riegel run -- sh -c "$try"
    has "$output" "cannot access '/lib'"
    has "$output" README
    has "$output" 'Read-only file system'
    [[ -s made && ! -e $STORE/planted ]]
    on_nixos sh -c "$try"
    [[ -e $STORE/planted ]]
}

@test "mounts whose server never answers hold up no run" {
    ((EUID == 0)) && [[ -c /dev/fuse ]] || skip 'a FUSE mount takes root and /dev/fuse'
    cat >"$SCRATCH/dead.py" <<'END'
import ctypes, os, subprocess, sys
libc = ctypes.CDLL(None, use_errno=True)
assert libc.mount(b"none", b"/opt", b"tmpfs", 0, b"mode=755") == 0
for folder in map(os.path.expanduser, ["~/nfs", "~/lent/nfs", "/opt/nfs", "/tmp/nfs"]):
    os.makedirs(folder, exist_ok=True)
    options = f"fd={os.open('/dev/fuse', os.O_RDWR)},rootmode=40000,user_id=0,group_id=0,allow_other"
    assert libc.mount(b"dead", folder.encode(), b"fuse", 0, options.encode()) == 0, ctypes.get_errno()
sys.exit(subprocess.call(sys.argv[1:]))
END
    beside_dead_mounts() { unshare -m python3 "$SCRATCH/dead.py" "$@"; }
    run -137 beside_dead_mounts timeout --foreground -s KILL 1 ls "$HOME/nfs"

    local work='echo changed >README; socat UNIX-LISTEN:$HOME/s,unlink-early SYSTEM:true &
        socat -u UNIX-CONNECT:$HOME/s,retry=100,interval=0.3 -'
    local limit=(timeout --foreground -s KILL 60) mode
    for mode in staged live; do
        beside_dead_mounts "${limit[@]}" riegel run --mode "$mode" -- sh -c "$work"
    done
    beside_dead_mounts "${limit[@]}" riegel undo
    chown -R dev: "$SCRATCH"
    beside_dead_mounts "${limit[@]}" setpriv --reuid dev --regid dev --clear-groups \
        riegel run --read "$HOME/lent" -- sh -c "$work"
    same "$(cat README)" changed
}

@test "a sandbox inside the cell fails at once, and the record says why" {
    local inner='bwrap --unshare-user --unshare-net --ro-bind / / true'
    $inner
    run -0 cell "! $inner && ! unshare -Urmn true && until riegel why | grep sandbox; do sleep 0.1; done"
    has "$output" 'Operation not permitted'
    has "$output" 'sandbox off'
    has "$(riegel log --denied)" namespace
}
