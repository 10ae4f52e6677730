#!/usr/bin/env bats
# Hidden files, and the modes without a broker.
# shellcheck disable=SC2016 # The texts are for other shells.
load common
load workspace

dotenv() {
    mkdir -p "$(dirname "$1")"
    printf 'API_KEY=DECOY-SECRET\nPORT=3000\n# DECOY-COMMENT\nNODE_ENV=production\n' >"$1"
}

leaks() { cell "$@" 'grep -rs DECOY . --exclude-dir=.git -l | sort; true' 2>/dev/null; }

@test "a dotenv file shows its keys, and cannot be changed, in every mode" {
    dotenv .env
    has "$(cell --unhide .env 'cat .env')" DECOY-SECRET
    local mode before
    before=$(tree_of .)
    for mode in live direct read-only staged; do
        run cell --mode "$mode" 'cat .env; echo x >>.env; chmod 777 .env; ln .env l; mv .env m; rm -f .env'
        has "$output" $'API_KEY=\nPORT=3000\nNODE_ENV=production'
        lacks "$output" DECOY
        same "$(tree_of .)" "$before"
    done
}

@test "dotenv files are hidden three folders deep, unless they are examples or tracked" {
    local name
    for name in .env.local .ENV a/.env a/b/c/.env.prod a/b/c/d/.env .env.example a/.env.test; do dotenv "$name"; done
    git add a/.env.test
    dotenv secrets/real
    ln -s secrets/real .env.linked
    same "$(leaks)" "$(printf './%s\n' .env.example a/.env.test a/b/c/d/.env)"
}

@test "a dotenv file that appears between launches is found, however often the folders were listed" {
    mkdir -p many/{1..20}/{1..3}
    eventually bash -c 'riegel run -- true && ls ~/.local/state/riegel/workspaces/*/listings'
    dotenv many/7/2/.env
    same "$(leaks)" ""
    same "$(leaks --unhide .env)" ./many/7/2/.env
}

@test "nothing that a run does unhides a file in the next" {
    local trick
    for trick in 'git add -f app/.env; git commit -qm add' 'mkdir -p a/b/c/d; mv app a/b/c/d' \
        'mkdir node_modules; mv app node_modules' 'cd app; git init -q; git add -f .env' 'chmod 0 app' \
        'mv app .claude'; do
        fresh_workspace
        dotenv app/.env
        cell "$trick" || [[ $trick == *claude ]]
        lacks "$(cell 'chmod 755 app; grep -rs DECOY .' 2>&1)" DECOY
        chmod 755 app 2>/dev/null || true
        has "$(grep -rs DECOY .)" DECOY
    done
}

@test "launching from another folder does not unhide a file" {
    dotenv a/b/c/.env
    cell 'cd a; git init -q; git add -f b/c/.env'
    lacks "$(cell -C a 'cat b/c/.env')" DECOY
    mkdir -p "$HOME/up"
    mv "$WS" "$HOME/up/app"
    cd "$HOME/up/app"
    rm -rf a/.git
    cell true
    lacks "$(cell -C "$HOME/up" 'cat app/a/b/c/.env')" DECOY
}

@test "a dotenv file made in the cell is ordinary for that run" {
    same "$(cell 'echo A=DECOY >.env; echo B=2 >>.env; cat .env')" $'A=DECOY\nB=2'
    same "$(leaks)" ""
}

@test "files.hide blanks files and folders, in grants too" {
    dotenv secrets/a
    dotenv x/y/z/w/v/key.pem
    dotenv "$SCRATCH/shared/key.pem"
    dotenv "$SCRATCH/shared/open"
    local hide=(--hide 'secrets/**' --hide '*.pem' --read "$SCRATCH/shared")
    same "$(leaks)" $'./secrets/a\n./x/y/z/w/v/key.pem'
    same "$(leaks "${hide[@]}")" ""
    same "$(cell "${hide[@]}" "grep -rl DECOY $SCRATCH/shared")" "$SCRATCH/shared/open"
    run -1 cell "${hide[@]}" 'mv secrets s || echo x >secrets/new || echo x >new.pem'
    cell "${hide[@]}" 'mv x moved'
    same "$(leaks "${hide[@]}")" ""
}

@test "no mode of a folder, and no move in a grant, takes a file out from under files.hide" {
    local mode
    for mode in 0 100 400; do
        fresh_workspace
        dotenv a/key.pem
        dotenv a/b/key.pem
        cell --hide '*.pem' "chmod $mode a"
        lacks "$(cell --hide '*.pem' 'chmod 755 a; cat a/key.pem a/b/key.pem' 2>&1)" DECOY
        chmod 755 a
    done
    dotenv "$SCRATCH/out/a/key"
    local grant=(--write "$SCRATCH/out" --hide "$SCRATCH/out/a/key")
    run -1 cell "${grant[@]}" "mv $SCRATCH/out/a $SCRATCH/out/b"
    cell --write "$SCRATCH/out" "mv $SCRATCH/out/a $SCRATCH/out/b"
}

@test "files.hide reaches the system folders" {
    has "$(cell 'cat /etc/os-release /usr/include/stdio.h')" printf
    same "$(cell --hide /usr/include/stdio.h 'cat /usr/include/stdio.h')" ""
}

@test "a tracked file under files.hide cannot be opened, and the launch warns" {
    dotenv keys/a.pem
    git add keys
    run -1 cell --hide '*.pem' 'cat keys/a.pem'
    has "$output" "Permission denied"
    has "$output" "history"
}

@test "read-only mode changes nothing" {
    local before change='touch new; echo x >README; chmod 700 .; mkdir .vscode; git branch b'
    before=$(tree_of .)
    run ! cell --mode read-only "$change"
    has "$output" "Read-only file system"
    same "$(tree_of .)$(git branch)" "$before* main"
    cell "$change"
    [[ -e new ]]
}

@test "direct mode says what it lacks, and guards the names that exist" {
    run -0 cell --mode direct 'echo x >new; git add new; git commit -qm new'
    has "$output" "cannot be undone"
    same "$(git log -1 --format=%s)" new
    route --mode direct true 'echo EVIL >.git/hooks/pre-commit' 'test -e .git/hooks/pre-commit'
    route --mode direct true 'git config core.pager EVIL' 'grep -q EVIL .git/config'
    route --mode direct true 'mv .git g; mkdir -p .git/hooks; echo EVIL >.git/hooks/h' 'test -e .git/hooks/h'
    route --mode direct 'mkdir -p a/.github/workflows' \
        'mv a b; mkdir -p a/.github/workflows; echo EVIL >a/.github/workflows/ci' 'test -e a/.github/workflows/ci'
}

@test "workspace.delete=deny keeps older files, however the delete is spelled" {
    mkdir -p old/inner
    echo x >old/inner/file
    run cell --set workspace.delete=deny 'rm -rf old; find old -delete; mv old/inner/file /tmp
        mv old .git/old; rm -rf .git/old; mv old .vscode; rm -rf .vscode; mkdir new; touch new/f; rm -r new && git gc -q && echo fine; riegel why'
    has "$output" "Operation not permitted"
    has "$output" fine
    has "$output" workspace.delete
    [[ -e old/inner/file && ! -e new ]]
    cell 'rm -rf old'
    [[ ! -e old ]]
}

@test "workspace.delete=ask asks once for a whole rm -r, and nobody's answer is no" {
    mkdir -p old/{a,b} other
    touch old/{a,b}/{1,2,3} other/1
    run -1 cell --set workspace.delete=ask 'rm -r old other'
    has "$output" "Operation not permitted"
    [[ -e old/a/1 ]]
    same "$(riegel log --json | jq -s 'map(select(.kind == "ask") | .count // 1) | add')" 1
}

@test "one yes covers a whole rm -r, and one no stops it" {
    local verdict
    mkdir -p old/deep
    touch old/{a,b} old/deep/c
    for verdict in deny allow; do
        [[ -e old/deep/c && -e old/a ]]
        printf '#!/bin/sh\necho >>%s/%s.asked\necho %s\n' "$SCRATCH" "$verdict" "$verdict" |
            install /dev/stdin "$SCRATCH/judge"
        run cell --set workspace.delete=ask --set "ask.approver=[\"$SCRATCH/judge\"]" 'rm -r old'
        same "$(wc -l <"$SCRATCH/$verdict.asked")" 1
    done
    [[ ! -e old ]]
}
