#!/usr/bin/env bats
# Only the user's own paste hands the cell an image or a file. A script stands in for the agent: it
# runs $BEFORE, then reads each pasted path.
load common
load clipboard

setup() {
    common_setup
    mkdir "$SCRATCH/bin" "$HOME/Pictures"
    install /dev/stdin "$SCRATCH/bin/claude" <<'END'
#!/usr/bin/python3
import os, shlex, tty
tty.setcbreak(0)
os.system(os.environ.get("BEFORE", ""))
print("\033[?2004hwaiting", flush=True)
while typed := os.read(0, 4096).decode():
    if not typed.startswith("\033[200~"):
        print("key", repr(typed), flush=True)
        continue
    path = shlex.split(typed[6:-6])[0]
    print(os.path.basename(path), "is", open(path, "rb").read()[-6:] if os.path.exists(path) else "missing", flush=True)
END
    printf '\x89PNG\r\n\x1a\nPIXELS' >"$HOME/Pictures/a shot.png"
    echo -n REPORT >"$HOME/Pictures/report.txt"
    export PATH=$SCRATCH/bin:$PATH ANTHROPIC_API_KEY=sk-ant-api03-dummy
    skip_first_question
}

agent_start() {
    BEFORE=${1-} terminal_start 'riegel --env BEFORE --env DISPLAY claude'
    terminal_shows waiting
}

drop() {
    terminal set-buffer -- "$1"
    terminal paste-buffer -p
}

@test "Ctrl-V hands over the clipboard's image, which the cell cannot read by itself" {
    start_display
    clipboard_holds image/png "$HOME/Pictures/a shot.png"
    agent_start 'xclip -selection clipboard -target image/png -out; ls /run/riegel/pasted'
    has "$(terminal_screen)" "Can't open display"
    has "$(terminal_screen)" "No such file"
    terminal_keys C-v
    terminal_shows "1.png is b'PIXELS'"

    clipboard_holds UTF8_STRING "$HOME/Pictures/report.txt"
    terminal_keys C-v
    terminal_shows "key '\\x16'"
    lacks "$(terminal_screen)" REPORT
}

@test "a dropped file becomes readable, and its neighbours do not" {
    agent_start "(until test -e '$HOME/Pictures/a shot.png'; do sleep 0.1; done; ls ~/Pictures >seen) &"
    drop "'$HOME/Pictures/a shot.png' "
    terminal_shows "a shot.png is b'PIXELS'"
    eventually test -s seen
    same "$(cat seen)" "a shot.png"
    drop "$HOME/Pictures/report.txt"
    terminal_shows "report.txt is b'REPORT'"
}

@test "a path that the cell prints or put in the clipboard, or a key's, releases nothing" {
    mkdir "$HOME/.ssh"
    echo -n SECRET >"$HOME/.ssh/key"
    agent_start "printf '\033[200~$HOME/Pictures/report.txt\033[201~\033]52;c;eA==\a'"
    drop "$HOME/.ssh/key"
    terminal_shows "key is missing"
    drop "$HOME/Pictures/report.txt"
    terminal_shows "report.txt is missing"
    has "$(terminal_screen)" "riegel grant --read"
}
