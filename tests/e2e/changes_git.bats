#!/usr/bin/env bats
# Undo of git's state, in a repository that others use too.

load common
load changes/helpers

refs() { git for-each-ref && git symbolic-ref HEAD && git stash list && git status --porcelain; }

@test "commits, branches, tags and the stash go back, and no object is removed" {
    git branch packed && git tag -am old old && git pack-refs --all
    echo 1 >>README && git stash -q
    before=$(refs && git reflog)
    cell 'echo 2 >>README; git commit -qam second; git switch -qc topic/a; git branch -qD packed
          git tag -d old; git tag new; git stash drop -q; git gc -q; git commit -qm third --allow-empty'
    commit=$(git rev-parse HEAD)
    git status >/dev/null # rewrites the index, which is no conflict
    riegel undo
    same "$(refs && git reflog)" "$before"
    git cat-file -e "$commit"
    git fsck
    same "$(riegel undo)" 'Nothing to undo.'
    riegel undo "$(latest)"
    same "$(git rev-parse HEAD)" "$commit"
}

@test "a rebase and a submodule's commit go back, in a SHA-256 repository too" {
    export GIT_DEFAULT_HASH=sha256
    new_repository ../lib && new_repository ../wide && cd ../wide
    git -c protocol.file.allow=always submodule -q add ../lib && commit_all
    git switch -qc topic HEAD~ 2>/dev/null && git commit -qm mine --allow-empty && git merge -q --no-edit main
    before=$(refs && git -C lib rev-parse HEAD)
    cell 'git rebase -qf main; git -C lib commit -qm inner --allow-empty'
    has "$(riegel diff)" ' inner'
    riegel undo
    same "$(refs && git -C lib rev-parse HEAD)" "$before"
    git fsck
}

@test "a branch that has moved on since is a conflict" {
    cell 'git commit -qm agent --allow-empty'
    git commit -qm user --allow-empty
    run -1 riegel undo
    has "$output" 'refs/heads/main: moved after the run'
    same "$(git log -1 --format=%s)" user
    riegel undo --force
    same "$(git log -1 --format=%s)" first
}

@test "a ref is found after somebody else has packed it, during the run or after" {
    git pack-refs --all
    pause_between 'git commit -qm agent --allow-empty; git branch its' 'git branch later'
    git branch mine
    git gc -q
    resume
    git pack-refs --all
    riegel undo
    same "$(git branch --format='%(refname:short) %(subject)')" $'main first\nmine agent'
    git fsck
}

@test "a branch does not go back to a commit that git has pruned" {
    git switch -qc doomed && git commit -qm lost --allow-empty && git switch -q main
    cell 'git branch -qD doomed'
    git reflog expire --expire=now --all && git gc -q --prune=now
    run -1 riegel undo
    has "$output" 'pruned'
    git fsck
}

@test "a repository that the run made goes as a whole, or stays as a whole" {
    remember
    cell 'git clone -q . copy'
    riegel undo
    as_remembered
    cell 'git clone -q . copy'
    git -C copy commit -qm user --allow-empty
    run -1 riegel undo
    has "$output" 'copy/.git: git has worked there since'
    git -C copy fsck
    same "$(git -C copy log --format=%s | xargs)" 'user first'
}

@test "of twenty runs in twenty worktrees, undoing one leaves the others whole" {
    pids=()
    for n in {1..20}; do git worktree add -q "../tree$n"; done
    for n in {1..20}; do
        start cell -C "../tree$n" --name "run$n" "
            for i in 1 2 3; do echo $n.\$i >>README; git commit -qam $n.\$i || exit; done
            [ $((n % 7)) != 0 ] || git pack-refs --all || true"
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    riegel undo run7
    for n in {1..20}; do
        same "$n: $(git log --format=%s -1 "tree$n")" "$n: $( ((n == 7)) && echo first || echo "$n.3")"
        same "$(git -C "../tree$n" status --porcelain)" ''
    done
    git fsck --strict
    same "$(riegel runs --all --json | jq -c '[.[] | select(.action == "run")
        | [.commits, .lines_added, .branch == (.name | sub("run"; "tree"))]] | [length, unique]')" \
        '[20,[[3,3,true]]]'
}

@test "git on the host obeys nothing in the workspace" {
    printf '#!/bin/sh\ntouch %s/fired\n' "$SCRATCH" >"$SCRATCH/trap"
    chmod +x "$SCRATCH/trap"
    mkdir bin && cp "$SCRATCH/trap" bin/git && cp "$SCRATCH/trap" bin/less
    cell 'echo "* -diff diff=x filter=x" >.gitattributes; echo visible >>README; git commit -qam real
          git replace HEAD $(git commit-tree -m fake HEAD^{tree})'
    for key in core.fsmonitor diff.external diff.x.textconv core.pager; do git config $key "$SCRATCH/trap"; done
    PATH=$WS/bin:$PATH run -0 riegel diff
    has "$output" '+visible'
    has "$output" ' real'
    PATH=$WS/bin:$PATH riegel show
    PATH=$WS/bin:$PATH run riegel undo
    [[ ! -e $SCRATCH/fired ]]
    git status # control
    [[ -e $SCRATCH/fired ]]
}

@test "a change that only a split index or an entry's flag holds goes back, after a refresh too" {
    touch a b c && commit_all
    git config splitIndex.maxPercentChange 100 && git update-index --split-index
    before=$(git ls-files -v)
    for change in 'git rm -q --cached b' 'git update-index --assume-unchanged a' 'git update-index --skip-worktree c'; do
        cell "$change"
        [[ $(git ls-files -v) != "$before" ]]
        touch README && git status >/dev/null
        riegel undo
        same "$(git ls-files -v)" "$before"
    done
}

@test "a submodule with a sparse checkout and an odd name can be the workspace" {
    new_repository ../lib
    git -c protocol.file.allow=always submodule -q add ../lib 'c#;"lib'
    cd 'c#;"lib'
    cell 'git commit -qm quoted --allow-empty'
    git sparse-checkout set src
    cell 'git commit -qm sparse --allow-empty'
    riegel undo
    same "$(git log -1 --format=%s)" quoted
}
