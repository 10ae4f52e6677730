#!/usr/bin/env bats
# Held names work in the cell, and leave the host as it was.
# shellcheck disable=SC2016 # The texts are for other shells.
load common
load workspace

add_settings() {
    mkdir -p .github/workflows .claude/skills .agents/one
    echo "ci $1" >.github/workflows/ci.yml
    echo "settings $1" >.claude/settings.json
    echo "$1" >".agents/one/$1.md"
    ln -sfn ../../.agents/one .claude/skills/one
    git add -A
    git commit -qm "$1"
}

@test "a held name reads back in this run and the next, and the host never has it" {
    local before
    before=$(tree_of .)
    during 'mkdir .vscode; echo new >.vscode/tasks.json; chmod +x .vscode/tasks.json; ln -s README .envrc' \
        'test -f .vscode/tasks.json -a ! -s .vscode/tasks.json -a ! -x .vscode/tasks.json -a ! -s .envrc'
    same "$(tree_of .)" "$before"
    same "$(cell 'cat .vscode/tasks.json; test -x .vscode/tasks.json && readlink .envrc')" $'new\nREADME'
    same "$(tree_of .)" "$before"
}

@test "held names can be appended to, renamed, replaced, linked and deleted" {
    local work='set -e; mkdir .vscode; cd .vscode; echo 1 >a; echo 2 >>a; mv a b; echo 3 >a; sed -i s/3/4/ a
        cp a c; mv c b; ln b d; rm b; truncate -s 1 d; touch -d 2001-01-01 d; mkdir in; mv a in; mv in out
        cp -a out copy; ln -s d link; mv link l2; cd ..; mv .vscode/out/a plain; mv .vscode .idea; rm -r .idea/copy
        find . -name .git -prune -o -printf "%p %y %m\n" -xtype f -exec cat {} \; | sort; date -r .idea/d +%F'
    local inside
    inside=$(cell "${work/\%y /}")
    same "$(find . -name .git -prune -o ! -type d -print | sort)" $'./README\n./plain'
    fresh_workspace
    same "$inside" "$(bash -c "${work/\%y /}")"
}

@test "a deletion is held too, and lasts in later runs" {
    add_settings one
    local before
    before=$(tree_of .)
    cell 'rm -r .claude .github'
    same "$(tree_of .)" "$before"
    run ! cell 'cat .claude/settings.json'
    same "$(tree_of .)" "$before"
    same "$(cell 'git checkout -q .; git status --porcelain')" ""
    same "$(find "$HOME/.local/state/riegel" -name entry)" ""
}

@test "deleting a whole project takes its settings along" {
    mkdir -p old/.vscode
    echo x >old/.vscode/tasks.json
    cell 'rm -r old'
    [[ ! -e old ]]
}

@test "branches that differ in held names can be switched, stashed and checked out again" {
    add_settings one
    git checkout -qb two
    add_settings two
    git checkout -q main
    local before
    before=$(tree_of .)
    run -0 cell 'set -e; git checkout -q two; cat .claude/settings.json .claude/skills/one/two.md; echo x >other
        git add other; git commit -qm other; git status --porcelain
        echo edit >>.github/workflows/ci.yml; git stash -q; git status --porcelain; git checkout -q main
        git status --porcelain'
    same "$output" $'settings two\ntwo'
    same "$(tree_of .)" "$before"

    run -0 --separate-stderr cell 'git checkout -q two; git worktree add -q tree main; git -C tree status --porcelain'
    same "$output" ""
    same "$(cat .claude/settings.json)" "settings one"
    same "$(cell 'cat .claude/settings.json tree/.claude/settings.json; git status --porcelain -uno' 2>/dev/null)" \
        $'settings two\nsettings one'
    [[ ! -e tree/.claude && -f tree/README ]]
}

@test "a clone that carries held names is whole in the cell, also after it moves" {
    add_settings one
    same "$(cell 'git clone -q . copy; mv copy moved; git -C moved status --porcelain; cat moved/.claude/settings.json')" \
        "settings one"
    same "$(ls -A moved)" $'.git\nREADME'
    git -C moved fsck --no-progress
}

@test "held names are ordinary in node_modules and in an agent's own worktrees" {
    mkdir -p "$SCRATCH/p/"{.vscode,.claude,.github/workflows}
    echo x | tee "$SCRATCH/p/"{.vscode,.claude,.github/workflows}/f >/dev/null
    tar cf package.tar -C "$SCRATCH/p" .
    cell 'mkdir -p node_modules/p .claude/worktrees/w; tar xf package.tar -C node_modules/p; tar xf package.tar
        tar xf package.tar -C .claude/worktrees/w; echo x >.claude/worktrees/w/source'
    same "$(find . -name f -o -name source | sort)" "$(printf './%s\n' .claude/worktrees/w/source \
        node_modules/p/{.claude,.github/workflows,.vscode}/f)"
    cell 'rm -r node_modules'
    [[ ! -e node_modules ]]
}

@test "after kill -9 the next command repairs the host" {
    add_settings one
    local before
    before=$(tree_of .)
    start riegel run -- bash -c 'rm -r .github; mkdir .vscode; echo new >.vscode/a; echo >/tmp/x; touch .git/ready; sleep 60'
    eventually test -e .git/ready
    kill -9 $!
    wait $! || true
    [[ -e .vscode/a && ! -e .github ]]
    cell --mode read-only true
    same "$(tree_of .)" "$before"
    same "$(cell 'cat .vscode/a')" new
}

@test "what the user writes into a held name during the run is kept" {
    add_settings one
    during 'echo cell >.mcp.json; rm .claude/settings.json' 'echo user | tee .mcp.json >.claude/settings.json'
    same "$(cat .mcp.json .claude/settings.json)" $'user\nuser'
}

@test "of two runs at once, the last to end repairs the host" {
    during 'echo first >.mcp.json' 'same "$(cell "cat .mcp.json; echo second >.envrc")" first && test -e .mcp.json'
    same "$(ls -A)" $'.git\nREADME'
    same "$(cell 'cat .mcp.json .envrc')" $'first\nsecond'
}

@test "past 4,096 held names the error is clear" {
    cell 'echo 1 >.envrc' 2>/dev/null
    local store
    store=$(echo "$HOME"/.local/state/riegel/workspaces/*/held)
    (cd "$store" && seq 4094 | xargs mkdir)
    run -0 cell 'echo 2 >.mcp.json; echo 3 >.npmrc; echo 4 >.envrc; cat .mcp.json .envrc; riegel why'
    has "$output" $'.npmrc: Disk quota exceeded\n2\n4'
    has "$output" "riegel apply"
}

@test "a store from a newer riegel is refused by name" {
    cell 'echo 1 >.envrc'
    printf 'riegel held name\n\0\0\0\77' >"$(find "$HOME/.local/state/riegel" -name entry)"
    run -125 cell 'touch started'
    has "$output" "format 63"
    [[ ! -e started ]]
}

@test "a hook manager's hooks stay off the host, and its setting can be repeated" {
    git config core.hooksPath .husky/_
    cell 'set -e; git config core.hooksPath .husky/_; git config user.name Cell; mkdir -p .husky/_
        printf "#!/bin/sh\ntouch fired\n" | tee .husky/pre-commit >.husky/_/pre-commit; chmod +x .husky/_/*
        git commit -q --allow-empty -m inside; rm fired'
    git commit -q --allow-empty -m outside
    [[ ! -e fired && ! -e .husky ]]
    same "$(git config user.name)" Cell
}

@test "held changes can be applied, discarded and undone" {
    add_settings one
    local before
    before=$(tree_of .)
    cell 'rm -rf ./* .[a-z]*'
    riegel undo
    same "$(tree_of .)" "$before"
    git fsck --no-progress
    riegel discard || true

    cell 'echo two >.claude/settings.json; rm .github/workflows/ci.yml; echo new >.envrc; git config alias.a b'
    riegel discard -- .envrc
    riegel apply
    same "$(cat .claude/settings.json) $(git config alias.a) $(git status --porcelain | xargs)" \
        "two b M .claude/settings.json D .github/workflows/ci.yml"
}

@test "a clone's editor, MCP, hook and CI settings reach the host only with apply" {
    local names=(.vscode/tasks.json .mcp.json .husky/pre-commit .gitlab-ci.yml)
    mkdir .vscode .husky
    echo carried | tee "${names[@]}" >/dev/null
    git add -A
    git commit -qm settings
    same "$(cell -q "git clone -q . copy; cd copy; git status --porcelain; cat ${names[*]} | uniq -c | xargs")" '4 carried'
    same "$(ls -A copy)" $'.git\nREADME'
    riegel apply
    same "$(git -C copy status --porcelain)" ''
}
