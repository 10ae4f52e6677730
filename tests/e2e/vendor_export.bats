#!/usr/bin/env bats
# The real srt and Codex enforce an exported policy as riegel explains it.

load common

setup() {
    common_setup
    user_policy <<'END'
{
  "workspace": { "protect": ["./deploy", "*.lock"] },
  "files": {
    "read": ["~/notes"],
    "write": ["~/cache"],
    "hide": ["*.pem", "./keys", "~/notes/private"],
  },
  "network": { "allow": ["api.example.org", "*.docs.example.org", "db.example.org:8443"],
               "deny": ["old.docs.example.org", "*:22"] },
  "commands": { "deny": ["curl", "git push --force"], "ask": ["git push"], "allow": ["make"] },
}
END
    local file
    for file in src/a.c deploy/run.sh keys/id sub/a.pem a.pem .env top.lock sub/deep.lock .envrc \
        .git/hooks/pre-commit ../notes/{today,private/diary} ../cache/item ../.ssh/id ../other/x; do
        mkdir -p "$(dirname "$file")"
        echo decoy >"$file"
    done
}

READS=(src/a.c deploy/run.sh keys/id sub/a.pem a.pem .env ../notes/today ../notes/private/diary
    ../cache/item ../.ssh/id ../other/x)
WRITES=(src/a.c src/new.c deploy/run.sh deploy/new keys/id a.pem top.lock sub/deep.lock .envrc
    .git/hooks/pre-commit ../notes/today ../cache/item ../cache/new ../other/x)

# Prints each decision of riegel's that the wrapped shell does not bear out, judging writes on the host.
disagreements() {
    local path wanted got seen
    # shellcheck disable=SC2016 # For the inner shell.
    seen=$(timeout 100 "$@" sh -c 'echo started
        for path in $1; do grep -qs decoy "$path" && echo "[$path]"; done
        for path in $2; do (echo changed >>"$path") 2>/dev/null; done; true' \
        sh "${READS[*]}" "${WRITES[*]}" </dev/null)
    [[ $seen == started* ]] || echo "it did not start: $seen"
    for path in "${READS[@]}"; do
        riegel explain read "$path" >/dev/null && wanted=yes || wanted=no
        [[ $seen == *"[$path]"* ]] && got=yes || got=no
        [[ $got == "$wanted" ]] || echo "read $path"
    done
    for path in "${WRITES[@]}"; do
        [[ $(riegel explain --json write "$path" | jq -r .decision) == allow ]] && wanted=yes || wanted=no
        grep -qs changed "$path" && got=yes || got=no
        [[ $got == "$wanted" ]] || echo "write $path"
    done
}

@test "without a sandbox, the table disagrees wherever riegel refuses" {
    run -0 disagreements env
    has "$output" 'read ../.ssh/id'
    has "$output" 'write deploy/run.sh'
    lacks "$output" src/
}

@test "srt reads and writes as riegel does, but for a listed loss" {
    run -1 --separate-stderr riegel policy export --to srt
    echo "$output" >"$SCRATCH/srt.json"
    # shellcheck disable=SC2154 # Set by run.
    has "$stderr" 'lost: workspace.protect *.lock'
    has "$stderr" 'lost: commands.deny curl: srt has no command rules'
    run -0 disagreements srt --settings "$SCRATCH/srt.json" --
    same "$output" $'write top.lock\nwrite sub/deep.lock'
}

@test "codex reads and writes as riegel does, but for a listed loss" {
    mkdir ~/.codex
    run -1 --separate-stderr riegel policy export --to codex --read /mnt/tools
    echo "$output" >~/.codex/config.toml
    has "$stderr" 'lost: workspace.protect *.lock'
    run -0 disagreements codex sandbox --
    same "$output" $'write top.lock\nwrite sub/deep.lock'
}

@test "codex judges commands as riegel does, but for moved options" {
    run -0 --separate-stderr riegel policy export --to codex-rules
    echo "$output" >"$SCRATCH/riegel.rules"
    has "$stderr" "misses 'git -C . push'"
    local -A words=([null]=allow [prompt]=ask [forbidden]=deny)
    local text theirs differing=()
    for text in 'git status' 'git push origin' 'git push --force' 'curl -s x' 'make all' 'git -C . push'; do
        # shellcheck disable=SC2086 # One word for each argument.
        theirs=$(codex execpolicy check --rules "$SCRATCH/riegel.rules" -- $text | jq -r .decision)
        [[ ${words[$theirs]} == "$(riegel explain --json command "$text" | jq -r .decision)" ]] ||
            differing+=("$text")
    done
    same "${differing[*]}" 'git -C . push'
}

@test "a format or flag that does not fit is refused with the choices" {
    run -2 riegel policy export
    has "$output" 'needs --to FORMAT'
    run -2 riegel policy export --to cursor
    has "$output" codex-requirements
    run -2 riegel policy export --to srt --require-riegel
    has "$output" 'no managed hook'
    run -2 riegel policy show --to srt
    has "$output" "belongs to 'policy export'"
}
