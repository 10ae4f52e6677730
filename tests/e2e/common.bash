# shellcheck shell=bash
# What every end-to-end test starts from: a scratch home with a project in it.

bats_require_minimum_version 1.7.0

if [[ ! -d /mnt/source || ! -d /mnt/layer ]]; then
    echo "these tests change /home and /etc: start them with ./test or tests/isolate" >&2
    exit 1
fi

# Sets $SCRATCH, $HOME and $WS, a git repository with one commit, which becomes the current folder.
common_setup() {
    SCRATCH=$(mktemp -d /home/test.XXXXXX)
    export HOME=$SCRATCH/home WS=$SCRATCH/home/app
    STARTED=()
    ! is_sanitized || truncate -s 64K "$SANITIZER_LOG"
    mkdir -p "$WS"
    git config --global user.name 'Test User'
    git config --global user.email test@example.org
    git config --global init.defaultBranch main
    cd "$WS" || return
    new_repository .
}

common_teardown() {
    local pid reports
    for pid in "${STARTED[@]}"; do
        kill "$pid" 2>/dev/null || true
    done
    cd / || return
    chmod -R u+rwX "$SCRATCH" 2>/dev/null || true
    reports=$(take_sanitizer_reports)
    rm -rf "$SCRATCH" 2>/dev/null || true
    [[ -z $reports ]] || { echo "$reports" >&2 && false; }
}

# In a build with sanitizers, a report from any riegel process fails the test: see tests/sanitizer.c.
SANITIZER_LOG=/var/tmp/sanitizer-reports
is_sanitized() { [[ -e /mnt/build/libhooks.a ]]; }

# The sanitizers reserve terabytes, so such a build cannot start under a limit on memory.
if is_sanitized; then
    ulimit() { [[ $1 == -[dv] ]] || builtin ulimit "$@"; }
    export -f ulimit
fi

take_sanitizer_reports() {
    is_sanitized || return 0
    find "$SANITIZER_LOG" "$SCRATCH" -name sanitizer-reports -type f -exec cat {} \; -delete | tr -d '\0'
}

setup() { common_setup; }
teardown() { common_teardown; }

new_repository() {
    git init -q "$1"
    echo hello >"$1/README"
    git -C "$1" add README
    git -C "$1" commit -qm first
}

# cell [OPTION...] 'SHELL TEXT' runs the text in a cell, with a time limit.
cell() {
    timeout -k 2 "${CELL_TIMEOUT:-120}" riegel run "${@:1:$#-1}" -- bash -c "${*: -1}"
}

# Starts a command in the background until the test ends; $! is its id.
start() {
    "$@" 3>&- &
    STARTED+=("$!")
}

# Waits up to 30 seconds for a command to succeed.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "never succeeded: $*" >&2
            return 1
        fi
        sleep 0.05
    done
}

# Writes standard input as the user's policy.
user_policy() {
    mkdir -p "$HOME/.config/riegel"
    cat >"$HOME/.config/riegel/policy.json"
}

# has TEXT PART and lacks TEXT PART check for a substring, and show the text if they fail.
has() {
    [[ $1 == *"$2"* ]] || { printf 'missing "%s" in:\n%s\n' "$2" "$1" >&2 && false; }
}

lacks() {
    [[ $1 != *"$2"* ]] || { printf 'unwanted "%s" in:\n%s\n' "$2" "$1" >&2 && false; }
}

same() {
    [[ $1 == "$2" ]] || { printf 'got:\n%s\nwanted:\n%s\n' "$1" "$2" >&2 && false; }
}

# A terminal: terminal_start 'SHELL TEXT', then terminal_keys, terminal_shows and terminal_screen.
terminal() { tmux -S "$SCRATCH/tmux" -f /dev/null "$@"; }

terminal_start() {
    terminal new-session -d -x 120 -y 40 -c "$PWD" "$1; echo \"[exit \$?]\"; sleep 600" 3>&-
    STARTED+=("$(terminal display-message -p '#{pid}')")
}

terminal_keys() { terminal send-keys "$@"; }
terminal_screen() { terminal capture-pane -p -J -S -500; }
terminal_has() { [[ $(terminal_screen) == *"$1"* ]]; }

terminal_shows() {
    eventually terminal_has "$1" || { terminal_screen >&2 && false; }
}

# Answers the first launch's question in the current repository with "no".
skip_first_question() {
    local state
    state=$(dirname "$(riegel home path)")
    mkdir -p "$state"
    echo '{ "version": 1 }' >"$state/first-launch.json"
}
