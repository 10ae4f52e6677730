#!/usr/bin/env bats
# once
# The real agents take a pasted image, and work through a night in twenty worktrees.
load common
load agents
load clipboard

setup() { agents_setup; }

PIXEL=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==

sends_image() {
    grep -qE 'image/(png|jpeg|webp)' "$MODEL/requests.jsonl" || { terminal_keys Enter && sleep 1 && false; }
}

takes_pasted_image() {
    start_display
    base64 -d <<<"$PIXEL" >"$SCRATCH/shot.png"
    clipboard_holds image/png "$SCRATCH/shot.png"
    answer_on_host
    agent_in_terminal --unattended "$1"
    terminal_shows "$FINAL_WORDS"
    : >"$MODEL/requests.jsonl"
    terminal_keys C-v
    terminal_shows "$2"
    terminal_keys ' look'
    eventually sends_image || { terminal_screen >&2 && false; }
}

@test "claude sends a pasted image to its model" { takes_pasted_image claude '[Image'; }
@test "codex sends a pasted image to its model" { takes_pasted_image codex '[Image'; }
@test "copilot sends a pasted image to its model" { takes_pasted_image copilot '1.png'; }

@test "twenty unattended runs are reviewed in the morning, and one is undone" {
    local n agents=(claude codex codex claude copilot)
    script 'echo "$PWD" >work.txt; git add work.txt; git commit -qm work; curl -s https://other.test/'
    for n in {0..19}; do
        git worktree add -q -b "task$n" "../task$n"
        task_words "${agents[n % 5]}"
        echo "-C ../task$n --unattended --name task$n ${agents[n % 5]} ${WORDS[*]}"
    done >"$SCRATCH/night"
    timeout 600 xargs -a "$SCRATCH/night" -P 4 -L 1 riegel </dev/null

    run -0 riegel runs --all
    for n in {0..19}; do
        has "$output" "task$n"
        same "$(git log -1 --format=%s "task$n")" work
    done
    has "$(riegel diff task7)" "+$HOME/task7"
    riegel undo task7
    [[ ! -e ../task7/work.txt && -e ../task8/work.txt ]]
    same "$(git log -1 --format=%s task7) $(git log -1 --format=%s task8)" "first work"
    git fsck --no-dangling
}
