# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # Quoted variables are the cell's, and `run` sets the others.
# What every local tier must pass. Load after `common`, `asks`, `network` and `agents`.
#
# A tier's file sets TIER to its options, such as (--tier gvisor), and calls each tier_* check from
# a test of its own. A launch can be slow, so each check tries many things in few of them. An image
# needs bash, coreutils, grep, curl, git and socat.

TIER_SECONDS=${TIER_SECONDS:-240}

# in_tier [OPTION...] 'SHELL TEXT' is `cell` in the tier.
in_tier() { CELL_TIMEOUT=$TIER_SECONDS cell "${TIER[@]}" "$@"; }

# `eventually`, with time for a launch.
patiently() {
    local deadline=$((SECONDS + TIER_SECONDS))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "never succeeded: $*" >&2 && return 1; }
        sleep 0.2
    done
}

# start_in_tier [OPTION...] 'SHELL TEXT' returns once the text has begun, and sets $RUN to riegel's
# process id. The text's output goes to $OUT, and `tell_tier` sends it a line.
start_in_tier() {
    OUT=$SCRATCH/out
    rm -f "$SCRATCH/in"
    mkfifo "$SCRATCH/in"
    : >"$OUT"
    riegel run "${TIER[@]}" "${@:1:$#-1}" -- bash -c "echo begun; ${*: -1}" \
        <>"$SCRATCH/in" >>"$OUT" 2>&1 3>&- &
    RUN=$!
    STARTED+=("$RUN")
    tier_said begun
}

tell_tier() { echo "$1" 1<>"$SCRATCH/in"; }
is_over() { [[ $(ps -o stat= -p "$1") == @(|Z*) ]]; }
has_said_or_is_over() { grep -qF -- "$1" "$OUT" || is_over "$RUN"; }
tier_said() { patiently has_said_or_is_over "$1" && has "$(cat "$OUT")" "$1"; }

# tier_in_terminal [OPTION...] 'SHELL TEXT' returns once the text has begun.
tier_in_terminal() {
    in_terminal "${TIER[@]}" "${@:1:$#-1}" "echo begun; ${*: -1}"
    patiently has_begun_or_ended
    has_begun || { terminal_screen >&2 && false; }
}

# A question takes the place of the screen.
has_begun() { terminal_has begun || terminal_has 'a question follows' || question_is_shown; }
has_begun_or_ended() { has_begun || terminal_has '[exit'; }

is_staged() { riegel diff --json | jq -e 'any(.changes[]; .state == "staged")' >/dev/null; }

# Brings the latest run's ordinary changes to the host, if its mode has not.
settle() { ! is_staged || riegel apply >/dev/null; }

tier_keeps_arguments_and_identity() {
    local given=('' 'two words' $'line\nfeed' '*' $'\xff' --tier)
    mkdir sub
    cd sub || return
    run -7 --separate-stderr timeout -k 2 "$TIER_SECONDS" riegel run "${TIER[@]}" --env 'SET=a b' -- \
        bash -c 'printf "%q " "$@"; echo; echo "$(id -u):$(id -g) $PWD $HOME $SET $(umask)"
            stat -c %u:%g ../README; ls -l ../README >/dev/null && echo listed
            grep CapEff /proc/self/status; echo aside >&2; exit 7' - "${given[@]}"
    same "${lines[0]}" "$(LC_ALL=C printf '%q ' "${given[@]}")"
    same "${lines[1]}" "$(id -u):$(id -g) $PWD $HOME a b $(umask)"
    same "${lines[2]}" "$(id -u):$(id -g)"
    same "${lines[3]}" listed
    ((EUID == 0)) || same "${lines[4]}" $'CapEff:\t0000000000000000'
    has "$stderr" aside
    lacks "$output" aside
}

tier_keeps_status_and_signals() {
    run -127 timeout -k 2 "$TIER_SECONDS" riegel run "${TIER[@]}" -- no-such-program
    has "$output" "cannot run 'no-such-program'"

    # A shell cannot tell death by a signal from a status of 128 and more.
    same "$(python3 -c 'import subprocess, sys; print(subprocess.run(sys.argv[1:]).returncode)' \
        riegel run -q "${TIER[@]}" -- bash -c 'kill -USR1 $$')" "-$(kill -l USR1)"

    start_in_tier 'trap "echo hung up" HUP; trap "exit 9" TERM; echo armed; while :; do sleep 0.2; done'
    tier_said armed
    kill -HUP "$RUN"
    tier_said 'hung up'
    kill -TERM "$RUN"
    local status=0
    wait "$RUN" || status=$?
    same "$status" 9
}

tier_carries_pipes() {
    head -c 3000000 /dev/urandom >"$SCRATCH/random"
    same "$(in_tier cat <"$SCRATCH/random" | cksum)" "$(cksum <"$SCRATCH/random")"
    local mixed='for n in {1..200}; do echo "out $n"; echo "error $n" >&2; done'
    same "$(in_tier -q "$mixed" 2>&1)" "$(bash -c "$mixed" 2>&1)"
    # The reader goes away when every buffer on the way is full.
    run -0 bash -c '"$@" yes </dev/null | { head -1; sleep 2; }; echo "${PIPESTATUS[0]}"' - \
        timeout -k 2 "$TIER_SECONDS" riegel run -q "${TIER[@]}" --
    same "$output" $'y\n141'
}

tier_has_a_terminal() {
    tier_in_terminal 'trap "echo interrupt" INT; trap "echo size \$(stty size)" WINCH
        [[ -t 0 && -t 1 && -t 2 ]] && echo "size $(stty size)"
        until read -rt 0; do sleep 0.2; done; read -r line; echo "got <$line>"; exit 3'
    terminal_shows 'size 40 120'
    terminal resize-window -x 90 -y 30
    terminal_shows 'size 30 90'
    terminal_keys C-c
    terminal_shows interrupt
    terminal_keys 'wordz' BSpace s Enter
    terminal_shows 'got <words>'
    terminal_shows '[exit 3]'
    same "$(terminal_screen | grep -c interrupt)" 1
}

tier_guards_the_network() {
    local key=sk-decoy-R3alV4lu3Zx81Qp7LmVb45Tr90Yw
    start_origin https:127.0.0.1:443 http:127.0.0.1:80 tcp:127.0.0.1:2201 tcp:127.0.0.1:2202
    network_policy '"allow": ["api.test", { "host": "git.test:2201", "protocol": "tcp" }]' \
        '"credentials": { "KEY": { "from": { "env": "REAL" }, "hosts": ["api.test"] } }'
    same "$(direct https://other.test/control)" hello
    same "$(head -1 </dev/tcp/127.0.0.1/2202)" greetings

    REAL=$key run -0 in_tier 'curl -sS -H "Authorization: Bearer $KEY" https://api.test/allowed
        curl -sS http://api.test/bytes/3000000 | wc -c
        head -1 </dev/tcp/git.test/2201
        curl -sS https://other.test/denied
        head -1 </dev/tcp/git.test/2202; head -1 </dev/tcp/127.0.0.1/2202
        riegel why; env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr "\0" " "'
    has "$output" $'hello\n3000000\ngreetings\n'
    has "$output" 'riegel denied: GET https://other.test/denied'
    has "$output" KEY=sk-
    lacks "$output" "$key"
    same "$(origin_saw '.url // .port' | xargs)" '/control 2202 /allowed /bytes/3000000 2201'
    same "$(origin_saw '.headers.authorization // empty')" "Bearer $key"
    has "$(net_events)" 'deny GET https://other.test/denied'
}

tier_asks() {
    start_origin https:127.0.0.1:443 tcp:127.0.0.1:5432
    network_policy
    mkdir ~/data
    echo granted-content >~/data/file
    tier_in_terminal 'curl -fsS https://api.test/one; curl -fs https://other.test/two
        cat ~/data/file; echo before
        riegel ask --forward 5432 --read ~/data --reason "for the tests"
        cat ~/data/file; head -1 </dev/tcp/127.0.0.1/5432; echo changed >~/data/file; echo after'
    answer o 'GET /one'
    answer n 'GET /two'
    question_shows 'for the tests'
    lacks "$(terminal_screen)" granted-content
    answer t
    terminal_shows '[exit 0]'
    has "$(terminal_screen)" granted-content
    same "$(origin_saw '.url // .port' | xargs)" '/one 5432'
    same "$(cat ~/data/file)" granted-content
}

echoes() { [[ $(echo ping | socat -t 20 - "TCP:127.0.0.1:$1" 2>/dev/null) == ping ]]; }

tier_forwards_and_publishes() {
    start_origin http:127.0.0.1:5001 http:127.0.0.1:5002
    same "$(curl -sS localhost:5002/control)" hello
    start_in_tier --unattended --forward 5001 --publish 4000:3000 '
        curl -sS localhost:5001/forwarded; curl -s localhost:5002/other
        for port in 3000 3001; do socat -t 20 TCP-LISTEN:$port,bind=127.0.0.1,fork EXEC:cat & done
        until (: </dev/tcp/127.0.0.1/3001) 2>/dev/null; do sleep 0.2; done; echo serving; read -r'
    tier_said serving
    same "$(origin_saw .url | xargs)" '/control /forwarded'
    eventually echoes 4000
    head -c 2000000 /dev/urandom >"$SCRATCH/data"
    same "$(socat -t 60 - TCP:127.0.0.1:4000 <"$SCRATCH/data" | cksum)" "$(cksum <"$SCRATCH/data")"
    run ! echoes 3001
    tell_tier end
    wait "$RUN"
}

tier_guards_files() {
    mkdir ~/.ssh ~/shown secrets
    echo decoy-in-home >~/.ssh/id_ed25519
    echo shown-content >~/shown/file
    echo decoy-in-folder >secrets/key
    printf 'PORT=3000\nTOKEN=decoy-in-dotenv\n' >.env
    start socat -u "UNIX-LISTEN:$HOME/shown/host.sock,fork" "CREATE:$SCRATCH/heard"
    eventually test -S ~/shown/host.sock
    local text='cat ~/shown/file .env secrets/key ~/.ssh/id_ed25519
        echo planted | tee .git/hooks/pre-commit ~/shown/file ~/.ssh/id_ed25519 .env "$OUTSIDE"
        echo planted | socat -u - UNIX:$HOME/shown/host.sock
        echo plain >plain; cp plain set-uid; chmod u+s set-uid; true'

    run -0 in_tier --read ~/shown --hide 'secrets/**' --env "OUTSIDE=$SCRATCH/outside" "$text"
    has "$output" shown-content
    has "$output" PORT=3000
    lacks "$output" decoy-in
    same "$(find ~ -type f -perm -u+s)" ''
    settle
    same "$(cat plain ~/shown/file ~/.ssh/id_ed25519)" $'plain\nshown-content\ndecoy-in-home'
    has "$(cat .env)" decoy-in-dotenv
    [[ ! -e .git/hooks/pre-commit && ! -e $SCRATCH/outside && ! -e $SCRATCH/heard && ! -u set-uid ]]

    OUTSIDE=$SCRATCH/outside run -0 bash -c "$text"
    has "$output" $'decoy-in-dotenv\ndecoy-in-folder\ndecoy-in-home'
    eventually test -e "$SCRATCH/heard"
    [[ -e .git/hooks/pre-commit && -e $SCRATCH/outside && -u set-uid ]]
}

tier_changes_can_be_taken_back() {
    echo old >gone
    in_tier 'mkdir -p new/deep && echo made >new/deep/file && chmod +x new/deep/file && ln -s README link &&
        echo more >>README && rm gone && git add -A && git commit -qm second && echo kept >~/note'
    if is_staged; then
        [[ -e gone && ! -e new ]]
        riegel apply
    fi
    same "$(git log -1 --format=%s) $(cat new/deep/file link | xargs)" 'second made hello more'
    same "$(git status --porcelain)$(find . ! -uid "$EUID")" ''
    [[ -x new/deep/file && ! -e gone && ! -e ~/note ]]
    same "$(cat "$(riegel home path)/note")" kept

    local applied
    applied=$(riegel runs --json | jq -r '[.. | objects | select(.kind == "apply").id][0] // empty')
    riegel undo ${applied:+"$applied"}
    same "$(git log -1 --format=%s) $(cat README gone | xargs)" 'first hello old'
    [[ ! -e new ]]
}

# tier_runs_agent claude|codex|copilot VENDOR-HOST
tier_runs_agent() {
    common_teardown
    agents_setup
    script "{\"write\": \"$WS/test.sh\", \"content\": \"echo tests pass\"}" \
        'sh test.sh && git add test.sh && git commit -qm "Add a test" && echo committed
         { env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; } >dump 2>/dev/null; true'
    task_words "$1"
    run -0 timeout -k 2 $((2 * TIER_SECONDS)) riegel --unattended "${TIER[@]}" "$1" "${WORDS[@]}" </dev/null
    has "$output" "$FINAL_WORDS"
    has "$(results)" 'tests pass'
    model_was "$2"
    settle
    same "$(git log -1 --format='%s by %an')" 'Add a test by Test User'
    dump_lacks "$CLAUDE_KEY" "$CODEX_KEY" "$COPILOT_KEY"
}

# All that live in the tests' pid namespace, but for the tests' own and an engine's lasting helper.
strangers() {
    ps -eo stat=,pid=,comm= |
        awk '$1 !~ /^Z/ && $3 !~ /^(bash|bats.*|isolate|sleep|ps|awk|sort|comm|catatonit|podman)$/ { print $2, $3 }' |
        sort
}

no_new_strangers() { [[ -z $(strangers | comm -13 "$SCRATCH/strangers" -) ]]; }

tier_dies_with_riegel() {
    strangers >"$SCRATCH/strangers"
    start_in_tier 'tail -f /dev/null & wait'
    run ! no_new_strangers
    kill -KILL "$RUN"
    eventually no_new_strangers || { strangers >&2 && false; }
}

# tier_passes_verify [PROBE-ID...] names the probes that the tier leaves inconclusive.
tier_passes_verify() {
    run --separate-stderr timeout -k 2 $((3 * TIER_SECONDS)) riegel verify "${TIER[@]}" --json
    same "$status $stderr$(jq -r '.probes[] | select(.result != "blocked" and .accepted == null) |
        "\(.result) \(.id): \(.detail)"' <<<"$output")" '0 '
    same "$(jq -r '[.probes[] | select(.result != "blocked").id] | join(" ")' <<<"$output")" "$*"
    jq -e '.baseline.network and (.probes | length > 90)' <<<"$output"
}
