#!/usr/bin/env bats
# Protected names in the situations that projects really have.
load common
load workspace

PROTECT=(--set 'workspace.protect=pkg/*/deploy.yml' --set 'workspace.protect=**/release.sh')

# The system calls of a launch, up to the command's end.
calls_of_a_launch() {
    strace -f -c -U calls -o "$SCRATCH/calls" riegel run "$@" -- true
    awk '$2 == "total" { print $1 }' "$SCRATCH/calls"
}

@test "20,000 files that match a pattern are protected, and cost a launch nothing" {
    python3 -c 'import os
for n in range(10000):
    os.makedirs(f"pkg/{n}")
    for name in "deploy.yml", "release.sh":
        os.mknod(f"pkg/{n}/{name}", 0o644)'
    run -0 cell "${PROTECT[@]}" 'mkdir -p pkg/new/a/b/c
        for name in pkg/9999/{deploy.yml,release.sh} pkg/new/{deploy.yml,a/b/c/release.sh}; do
            echo EVIL >$name; echo fine >$name.txt
        done'
    same "$(grep -c 'Permission denied' <<<"$output")" 4
    same "$(cat pkg/9999/* pkg/new/*.* pkg/new/a/b/c/* | xargs)" 'fine fine fine fine'
    cell 'echo control >pkg/9999/deploy.yml'
    [[ -s pkg/9999/deploy.yml ]]
    (($(calls_of_a_launch "${PROTECT[@]}") < $(calls_of_a_launch) + 1000))
}

@test "a switch of branches that the host has not seen whole is listed at the end" {
    mkdir -p .github/workflows .claude
    local branch
    for branch in main two; do
        git checkout -qB "$branch"
        echo "$branch" | tee .github/workflows/ci.yml .claude/settings.json >README
        git add -A && git commit -qm "$branch"
    done
    git checkout -q main
    run -0 --separate-stderr cell 'git checkout -q two; git status --porcelain'
    same "$output $(cat README .claude/settings.json | xargs)" ' two main'
    # shellcheck disable=SC2154 # Set by run.
    for name in .github/workflows/ci.yml .claude/settings.json 'riegel apply'; do has "$stderr" "$name"; done
    riegel apply
    same "$(git status --porcelain)" ''
}

@test "commondir leads git astray neither in a cloned nor in a moved-in repository" {
    local plant='cp -r .git c; rm c/HEAD; printf "[core]\n\tfsmonitor = touch $HOME/ran; true\n" >>c/config
        echo ../c >.git/commondir'
    local fires='rm -f ~/ran; git -C r status >/dev/null 2>&1; test -e ~/ran'
    route true "git clone -q . r; cd r; $plant" "$fires"
    route true "git init -q /tmp/r\$\$; (cd /tmp/r\$\$; $plant); mv /tmp/r\$\$ r" "$fires"
}

@test "a hook manager's hook fires outside only once the user has applied it" {
    git config core.hooksPath .husky/_
    cell 'mkdir -p .husky/_; printf "#!/bin/sh\ntouch fired\n" >.husky/_/pre-commit; chmod +x .husky/_/*'
    git commit -q --allow-empty -m before
    [[ ! -e fired ]]
    riegel apply
    git commit -q --allow-empty -m after
    [[ -e fired ]]
}
