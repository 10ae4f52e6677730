# shellcheck shell=bash
# A display of the test's own, and its clipboard. Load after `common`.

start_display() {
    start Xvfb -displayfd 4 -nolisten tcp 4>"$SCRATCH/display" 2>/dev/null
    eventually test -s "$SCRATCH/display"
    DISPLAY=:$(cat "$SCRATCH/display")
    export DISPLAY
}

# clipboard_holds TYPE FILE
clipboard_holds() {
    start xclip -quiet -selection clipboard -target "$1" -in "$2" >/dev/null 2>&1
    eventually bash -c "xclip -selection clipboard -target $1 -out | cmp -s - '$2'"
}
