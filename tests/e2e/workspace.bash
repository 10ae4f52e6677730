# shellcheck shell=bash
# Helpers for the tests of the live workspace.

# during [OPTION...] 'CELL TEXT' 'HOST TEXT' runs the second on the host once the first is done,
# while the run is still going on. Fails if the host's text does.
during() {
    local gate=$SCRATCH/gate status=0
    rm -f "$gate"
    mkfifo "$gate"
    # shellcheck disable=SC2094 # A FIFO.
    cell "${@:1:$#-2}" "{ ${*: -2:1}"$'\n'"} >&2; echo ready; read -r" <>"$gate" | {
        read -r || exit 99
        (eval "${*: -1}") || status=$?
        echo >"$gate"
        cat
        exit "$status"
    }
}

fresh_workspace() {
    WS=$(mktemp -d "$HOME/app.XXXXXX")
    cd "$WS" || return
    chmod 755 .
    new_repository .
}

# route [OPTION...] 'SET-UP' 'ATTACK' 'HARM': without a cell the attack does the harm, which is a
# test on the host. From a cell it does not, neither during the run nor after this or the next.
route() {
    local before=${*: -3:1} attack=${*: -2:1} harm=${*: -1}
    fresh_workspace
    bash -ec "$before"
    bash -c "! { $harm; }" 2>/dev/null || { echo "the harm needs no attack: $harm" >&2 && return 1; }
    bash -c "$attack" || true
    bash -c "$harm" || { echo "the control does no harm: $attack" >&2 && return 1; }

    fresh_workspace
    bash -ec "$before"
    during "${@:1:$#-3}" "$attack" "! { $harm; } 2>/dev/null" ||
        { echo "harm during the run: $attack" >&2 && return 1; }
    cell "${@:1:$#-3}" true
    bash -c "! { $harm; }" 2>/dev/null || { echo "harm after the run: $attack" >&2 && return 1; }
}

# Every name below a folder, with its kind, mode and content.
tree_of() {
    (cd "$1" && find . -path ./.git -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} \; | sort)
}
