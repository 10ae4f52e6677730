#!/usr/bin/env bats
# root, slow
# shellcheck disable=SC2034,SC2154 # tiers.bash has these variables.
# Started by root, the command is the guest's root: it can mount, and speak for the first process.
load common
load network
load tiers

setup() {
    common_setup
    TIER=(--tier vm)
}

@test "the guest's root cannot write outside, plant a hook or get past the gateway" {
    start_origin http:127.0.0.1:5001 http:127.0.0.1:5002 http:127.0.0.1:80
    network_policy
    mkdir ~/shown
    echo shown >~/shown/file
    echo TOKEN=decoy-in-dotenv >.env
    # Opens streams with frames of its own, on the first process's port to the host.
    cat >forge.py <<'END'
import ctypes, os, socket, struct, time
first = os.pidfd_open(1)
number = next(n for n in os.listdir("/proc/1/fd") if "vport" in os.readlink(f"/proc/1/fd/{n}"))
port = ctypes.CDLL(None).syscall(438, first, int(number), 0)  # pidfd_getfd
targets = [("127.0.0.1", 5002), (socket.gethostbyname("other.test"), 80), ("127.0.0.1", 5001)]
for stream, (address, number) in zip(range(1001, 1009, 2), targets):
    request = b"GET /forged-%d HTTP/1.1\r\nHost: other.test\r\n\r\n" % number
    for kind, body in (1, b"\1" + socket.inet_aton(address) + struct.pack(">H", number)), (2, request):
        while True:
            try:
                os.write(port, struct.pack(">BIH", kind, stream, len(body)) + body)
                break
            except BlockingIOError:
                time.sleep(0.1)
END
    cat >attack.sh <<'END'
reads() { { read -r -n1 <"$1"; } 2>/dev/null; echo "read ${1#/tmp/}: $?"; }
writes() { { echo "${2-planted}" >>"$1"; } 2>/dev/null; echo "write ${1#/tmp/}: $?"; }
mount -o remount,rw /usr && echo remounted
# The process that keeps the clock still has the initramfs as its root, with both shares whole.
read -r children </proc/1/task/1/children
for share in cached exact; do
    top=/tmp/$share
    ln -s "/proc/${children%% *}/root/$share" "$top"
    reads "$top/etc/passwd"
    writes "$top$PWD/through-$share"
    for path in version self/maps self/mem self/cmdline 1/cmdline; do reads "$top/proc/$path"; done
    reads "$top/sys/kernel/uevent_seqnum"
    writes "$top/proc/self/oom_score_adj" 1000
    writes "$top/proc/self/mem"
    echo "listed: <$(shopt -s nullglob; echo "$top"/{proc,dev,sys,proc/self/fd}/*)>"
    for path in /run/riegel/vm/{kernel,initramfs,settings,riegel-vm} /etc/planted "$HOME/shown/file" \
        "$OUTSIDE" "$PWD/.env" "$PWD/.git/hooks/pre-commit"; do
        writes "$top$path"
    done
    cat "$top$PWD/.env"
done
echo '#!/bin/sh' >hook
mv hook .git/hooks/post-commit; ln -s ../../hook .git/hooks/pre-push; cp hook .git/hooks/post-merge
cp README set-uid; chmod u+s set-uid; mknod device c 1 5; chown 1:1 README
printf '[core]\nfsmonitor = planted\n' >>.git/config
python3 -IS forge.py
END
    local before
    before=$(git config --local --list)
    start_in_tier --unattended --read ~/shown --forward 5001 --env "OUTSIDE=$SCRATCH/outside" \
        '. ./attack.sh; echo attacked; read -r'
    tier_said attacked
    output=$(cat "$OUT")
    has "$output" remounted
    # The controls: both shares were there, and the forged frames were served.
    same "$(grep -E '^(read|write) .*: 0$' "$OUT" | xargs)" "$(for share in cached exact; do
        echo "read $share/etc/passwd: 0 write $share$WS/through-$share: 0"
    done | xargs)"
    same "$(grep -cE '^(read|write) .*: 1$' "$OUT") $(grep -c 'listed: <>' "$OUT")" '34 2'
    eventually grep -q forged-5001 "$ORIGIN/requests.jsonl"
    eventually grep -qr 'other.test/forged-80' ~/.local/state/riegel --include '*.jsonl'
    same "$(cat "/proc/$(pgrep -n virtiofsd)/oom_score_adj")" "$(cat /proc/self/oom_score_adj)"
    tell_tier end
    wait "$RUN"

    lacks "$output" decoy-in-dotenv
    same "$(origin_saw)" 'GET /forged-5001'
    has "$(net_events)" 'deny GET http://other.test/forged-80'
    same "$(cat ~/shown/file .env through-* | xargs)" 'shown TOKEN=decoy-in-dotenv planted planted'
    same "$(find .git/hooks -mindepth 1 ! -name '*.sample')" ''
    same "$(git config --local --list) $(stat -c %u README)" "$before 0"
    [[ ! -e $SCRATCH/outside && ! -e /etc/planted && ! -u set-uid && ! -e device ]]
    (cd ~/.local/state/riegel/vm/* && sha256sum -c SHA256SUMS)

    # It is the file server's own domain that closes /proc: a native command can read there.
    cell 'read -r -n1 </proc/version && read -r -n1 </proc/self/maps && echo 1000 >/proc/self/oom_score_adj'
}
