#!/usr/bin/env bats
# root, slow
# Whole runs through a real kubelet, in a QEMU guest that has no way out of this test's network.

load common
load agents
load network
load tier_kubernetes

KEY=real-key-Vt9Bn4Kd8Wm3Zc6Hy1
HIDDEN=hidden-Fs5Gp0JaUe7Ri2Ox9
CELL_TIMEOUT=1500

setup_file() {
    has_kubernetes || return 0
    [[ ! -e $CLUSTER/disk ]] || return 0 # started by hand, to work on these tests
    /mnt/source/tests/kube/cluster api "$CLUSTER"
    AGENT_PROGRAMS=$(find /mnt/tools/lib -path '*/vendor/*-musl/bin/codex*' -printf '%p ') \
        /mnt/source/tests/kube/cluster node "$CLUSTER"
    touch "$BATS_FILE_TMPDIR/started"
}

teardown_file() { [[ ! -e $BATS_FILE_TMPDIR/started ]] || stop_cluster; }

setup() {
    agents_setup
    kubernetes_setup
}

# api.test is allowed, and has a credential. Only the cluster's DNS knows its address.
start_api() {
    start_origin https:10.77.0.1:443 http:10.77.0.1:80
    jq -n --arg ca "$ORIGIN/ca.pem" '{
        network: {ca: [$ca], allow: [{host: "api.test", private: true}]},
        credentials: {API_KEY: {from: {env: "API_KEY"}, hosts: ["api.test"]}}}' >../api.json
    export API_KEY=$KEY
}

# through_kubectl VERB 'FILTER' puts shell text before the input of each such call of riegel's.
through_kubectl() {
    mkdir "$SCRATCH/bin"
    printf '#!/bin/bash\n[[ " $* " != *" %s "* ]] || exec < <(%s)\nexec %s "$@"\n' "$1" "$2" "$(command -v kubectl)" |
        install /dev/stdin "$SCRATCH/bin/kubectl"
    PATH=$SCRATCH/bin:$PATH
}

enforce() { start /mnt/source/tests/kube/enforce.py "$CLUSTER"; }

# An emulated node takes its time.
patiently() {
    local deadline=$((SECONDS + CELL_TIMEOUT))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "never succeeded: $*" >&2 && return 1; }
        sleep 2
    done
}

is_gone() { [[ $(objects) != *"riegel-$1-"* ]]; }
latest_run() { riegel runs --json | jq -r '[.. | .id? // empty][0]'; }

# background 'SHELL TEXT' returns once the text has printed "ready". $RUN is riegel's process.
background() {
    start riegel run -- bash -c "$1" >../out 2>../said </dev/null
    RUN=$!
    is_ready_or_dead() { grep -q ready ../out || ! kill -0 "$RUN"; }
    patiently is_ready_or_dead
    grep -q ready ../out || { cat ../said >&2 && false; }
}

@test "a cluster that does not enforce NetworkPolicy is refused" {
    start_api
    run -125 cell --policy ../api.json 'echo it-ran; curl https://api.test/' </dev/null
    has "$output" 'the cluster does not enforce NetworkPolicy'
    lacks "$output" it-ran
    same "$(origin_saw)" ''
    patiently is_gone "$(latest_run)"
}

@test "a volume that admission adds to the Job is refused" {
    enforce
    through_kubectl create "jq 'if .kind == \"Job\" then .spec.template.spec.volumes += [{name: \"x\", emptyDir: {}}] else . end'"
    run -125 cell 'echo it-ran' </dev/null
    has "$output" "the cluster has changed 'volumes'"
    lacks "$output" it-ran
    patiently is_gone "$(latest_run)"
}

@test "a whole run: files go in, the key stays out, and the changes come back staged" {
    enforce
    start_api
    mkdir old && echo old >old/file && git add old && git commit -qm old
    echo "TOKEN=$HIDDEN" >.env
    install -D -m 644 <(echo '{"company": "servers"}') /etc/claude-code/managed-mcp.json
    through_kubectl exec "tee -a $SCRATCH/sent"
    run -7 --separate-stderr cell --policy ../api.json '
        read -r line; echo "stdin: $line"
        echo "user: $(id -u), files: $(ls -A | xargs), key: $API_KEY"
        curl -sS -H "Authorization: Bearer $API_KEY" https://api.test/inspect
        curl -sS https://denied.test/
        curl -sS -m 5 http://10.77.0.1/direct || echo "no direct way"
        riegel why; cat /etc/claude-code/managed-mcp.json
        ls /var/run/secrets /run/secrets 2>/dev/null | grep -q . || echo "no token"
        env | grep -q ^KUBERNETES || echo "no API address"
        { echo >>/etc/gitconfig; } 2>/dev/null || echo "settings are read-only"
        echo new >new; git add new; git commit -qm second
        echo more >>README; rm -r old; echo planted >.env
        mkdir -p .git/hooks; echo planted >.git/hooks/pre-commit
        exit 7' <<<typed
    has "$output" 'stdin: typed'
    has "$output" 'user: 1000, files: .git README old, key: '
    has "$output" 'denied net: GET https://denied.test/'
    for line in 'no direct way' 'no token' 'no API address' 'settings are read-only' company; do
        has "$output" "$line"
    done
    has "$stderr" "not brought back from the Pod: '$WS/.env'"

    # The gateway's Pod, which resolved the name, is the control for the direct way.
    same "$(origin_saw '"\(.url) \(.headers.authorization)"')" "/inspect Bearer $KEY"
    has "$(<"$CLUSTER/resolver.py.log")" ' api.test'
    lacks "$(<"$CLUSTER/resolver.py.log")" denied.test
    lacks "$output" "$KEY"
    has "$(net_events)" 'allow GET https://api.test/inspect'
    has "$(riegel log)" "answered the gateway's Pod, and not the agent's"
    has "$(riegel log)" 'image (sha256:'
    grep -qaF "$KEY" "$SCRATCH/sent"
    run -1 grep -qaF "$HIDDEN" "$SCRATCH/sent"
    # Neither is in anything that the cluster has stored, which does hold the run's name.
    local id
    id=$(latest_run)
    grep -rqa "riegel-$id" "$CLUSTER/etcd"
    run -1 grep -rqaF -e "$KEY" -e "$HIDDEN" -e 'PRIVATE KEY' "$CLUSTER/etcd"

    same "$(git status --short) $(git log --format=%s -1)" '?? .env old'
    has "$(riegel diff)" '+more'
    riegel apply || true # it names the hook, which it leaves behind
    same "$(cat README new .env | xargs) $(git log --format=%s -1)" "hello more new TOKEN=$HIDDEN second"
    [[ ! -e old && ! -e .git/hooks/pre-commit ]]
    patiently is_gone "$id"
}

@test "a real agent finishes its task, with the key outside its Pod" {
    enforce
    # The mock is on this loopback, and the gateway in the cluster.
    start socat TCP-LISTEN:443,bind=10.77.0.1,reuseaddr,fork TCP:127.0.0.1:443
    sed -i 's/127.0.0.1/10.77.0.1/' ~/.config/riegel/policy.json
    mkdir ~/.codex
    jq -n --arg refresh "$HIDDEN" '{auth_mode: "chatgpt",
        tokens: {access_token: "access-Kd8Wm3Zc6Hy1", refresh_token: $refresh}}' >~/.codex/auth.json
    through_kubectl exec "tee -a $SCRATCH/sent"
    script 'echo made >made; env; cat ~/.codex/auth.json'
    run -0 timeout "$CELL_TIMEOUT" riegel --unattended codex exec Go </dev/null
    has "$output" "$FINAL_WORDS"
    has "$(results)" RIEGEL_RUN=
    lacks "$(results)" "$CODEX_KEY"
    grep -qaF "$CODEX_KEY" "$SCRATCH/sent"
    run -1 grep -qaF "$HIDDEN" "$SCRATCH/sent"
    riegel apply
    same "$(<made)" made
}

@test "a file that is too large to come back fails the run, and the rest comes back" {
    enforce
    run -125 cell 'truncate -s 17G huge; echo work >kept'
    has "$output" "not brought back from the Pod: '$WS/huge': it is too large"
    has "$output" 'not all changes came back'
    riegel apply
    same "$(<kept)" work
}

@test "a stopped run whose command will not end still brings its changes back" {
    enforce
    background 'trap "" TERM; echo work >kept; echo ready; while :; do sleep 600; done'
    riegel stop || true # it may tire of waiting for this node
    local status=0
    wait "$RUN" || status=$?
    same "$status" 143
    riegel apply
    same "$(<kept)" work
}

@test "neither a stalled reader nor a file that cannot be written costs a worktree its commits" {
    enforce
    git worktree add -q ~/linked
    cd ~/linked
    mkdir conf
    echo "TOKEN=$HIDDEN" >conf/.env
    mkfifo ../unread
    riegel run -- bash -c 'rmdir conf; echo file >conf; git add -A; git commit -qm kept
        head -c 150000 /dev/zero; echo ready >&2; sleep 9000' 1<>../unread 2>../said </dev/null 3>&- &
    local run=$!
    STARTED+=("$run")
    # shellcheck disable=SC2317
    is_ready_or_dead() { grep -q ready ../said || ! kill -0 "$run"; }
    patiently is_ready_or_dead
    kill "$run"
    wait "$run" || true
    has "$(<../said)" 'not all changes came back'
    riegel apply || true
    same "$(git log -1 --format=%s)" kept
}

@test "a Job whose riegel hangs ends by its deadline" {
    enforce
    background 'echo ready; sleep 9000'
    local id job
    id=$(latest_run)
    job=$(objects | grep "^job.batch/riegel-$id")
    kill -STOP "$RUN"
    admin patch "$job" --patch '{"spec": {"activeDeadlineSeconds": 1}}'
    is_overdue() { [[ $(admin get "$job" --output 'jsonpath={.status.conditions[*].reason}') == *DeadlineExceeded* ]]; }
    patiently is_overdue
    patiently is_gone "$id"
    kill -KILL "$RUN"
}

@test "when riegel is killed, the Job ends and takes its objects along" {
    enforce
    background 'echo ready; sleep 9000'
    local id
    id=$(latest_run)
    run ! is_gone "$id"
    kill -KILL "$RUN"
    patiently is_gone "$id"
}
