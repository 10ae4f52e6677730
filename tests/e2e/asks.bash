# shellcheck shell=bash
# Answers riegel's questions. Load after `common`.

QUESTION='Type a letter and Enter'

# in_terminal [OPTION...] 'SHELL TEXT' starts a cell on a terminal.
in_terminal() {
    printf '%s\n' "${*: -1}" >job.sh
    terminal_start "riegel run -q ${*:1:$#-1} -- bash job.sh"
}

# What the terminal shows now, without its scrollback.
terminal_now() { terminal capture-pane -p -J; }
question_is_shown() { [[ $(terminal_now) == *"${1-}"*"$QUESTION"* ]]; }
question_is_gone() { [[ $(terminal_now) != *"$1"* ]]; }

# question_shows [TEXT] waits for a question that holds the text, and sets $QUESTION_ID.
question_shows() {
    eventually question_is_shown "${1-}" || { terminal_now >&2 && return 1; }
    QUESTION_ID=$(terminal_now | sed -n 's/.* \([0-9a-f]\{6\}\)\..*/\1/p' | tail -1)
}

# answer LETTER [TEXT] waits for such a question, types the letter, and waits until it is gone.
answer() {
    question_shows "${2-}" || return
    terminal_keys "$1" Enter
    eventually question_is_gone "$QUESTION_ID."
}

open_questions() { riegel approve --json | jq -r '.open[].id'; }
has_open_questions() { (($(open_questions | wc -l) == ${1:-1})); }

# Prints the latest run's ask events, as "DECISION TARGET: DETAIL".
ask_events() {
    riegel log --json | jq -r 'select(.kind == "ask") | "\(.decision) \(.target): \(.detail)"'
}
