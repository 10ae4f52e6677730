#!/usr/bin/env bats
# once
# diff, undo and apply in a repository that keeps its refs in a reftable.

load common
load changes/helpers

setup() {
    export PATH=/mnt/tools/git/bin:$PATH GIT_DEFAULT_REF_FORMAT=reftable
    common_setup
    [[ -d .git/reftable ]] || skip 'needs git 2.45 or later: see tests/needs/changes.sh'
}

refs() { git for-each-ref && git symbolic-ref HEAD && git stash list && git status --porcelain; }
subjects() { git for-each-ref --format='%(refname:lstrip=2)=%(subject)' | xargs; }

@test "a run's refs and commits are listed, and undo gives back its reflogs and stash too" {
    git branch gone && echo 1 >>README && git stash -q
    before=$(refs && git reflog)
    cell -q 'git switch -qc topic; echo {} >.mcp.json; git add -A; git commit -qm work
             git branch -qD gone; git tag -am new new; git stash drop -q'
    same "$(field '[.branch, .commits, .refs_moved, .protected_commits[0].paths]')" '["topic",1,5,[".mcp.json"]]'
    has "$(riegel diff)" 'ref      HEAD refs/heads/main -> refs/heads/topic'
    has "$(riegel show)" '.mcp.json differs from HEAD'
    riegel undo
    same "$(refs && git reflog)" "$before"
    git fsck
    same "$(riegel undo)" 'Nothing to undo.'
    riegel undo "$(latest)"
    same "$(git branch --show-current) $(subjects)" 'topic main=first topic=work new=new'
}

@test "after other work, undo moves only the run's refs, in SHA-256 too" {
    GIT_DEFAULT_HASH=sha256 new_repository ../wide
    for WS in "$WS" "$HOME/wide"; do
        cd "$WS"
        git branch gone
        cell 'git commit -qm agent --allow-empty; git branch -qD gone; git switch -qc topic
              for n in $(seq 600); do echo "create refs/tags/a-tag-with-a-name-so-long-that-they-fill-blocks/$n HEAD"; done |
                  git update-ref --stdin'
        git branch mine && git pack-refs --all
        riegel undo >/dev/null
        same "$(git branch --show-current) $(subjects)" 'main gone=first main=first mine=agent'
        same "$(riegel undo)" 'Nothing to undo.'
        git fsck
        git refs verify
        riegel undo "$(latest)" >/dev/null
        same "$(git tag | wc -l) $(git rev-parse a-tag-with-a-name-so-long-that-they-fill-blocks/99)" "600 $(git rev-parse mine)"
        git commit -qm later --allow-empty && git pack-refs --all && git fsck
    done
}

@test "refs that git also wrote beside the run are conflicts, and the reftable stays whole" {
    export GIT_TEST_REFTABLE_AUTOCOMPACTION=false
    pause_between 'git branch early' 'git branch late' --env GIT_TEST_REFTABLE_AUTOCOMPACTION
    git branch mine
    resume
    run -1 riegel undo
    has "$output" 'refs/heads/late: git also wrote this reftable from outside the run'
    riegel undo --force
    lacks "$(subjects)" late
    has "$(subjects)" 'mine=first'
    git fsck
}

@test "staged: branches and HEAD are applied, from a linked worktree too, and a moved one is parked" {
    git worktree add -q ../tree
    cell -q --mode staged --name behind 'git commit -qm behind --allow-empty; git branch -f tree 2>&1 || true'
    cell -q --mode staged --name ahead 'echo 1 >a; git add a; git commit -qm ahead'
    cell -q -C ../tree --mode staged --name linked 'git switch -qc topic; echo 1 >b; git add b; git commit -qm linked'
    same "$(subjects)" 'main=first tree=first'
    for name in ahead behind linked; do riegel apply $name; done
    same "$(subjects)" "main=ahead topic=linked tree=first $(field .id behind)/heads/main=behind"
    same "$(git status -sb && git -C ../tree status -sb)" $'## main\n## topic'
    git fsck
    git refs verify
    for name in linked behind ahead; do riegel undo $name; done
    same "$(subjects) $(git -C ../tree status -sb)" 'main=first tree=first ## tree'
}

@test "github-pr finds the default branch" {
    git remote add origin https://github.com/acme/app
    git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/stable
    push() { riegel explain --json --preset github-pr net --ref "refs/heads/$1" https://github.com/acme/app | jq -r .decision; }
    same "$(push stable) $(push main)" 'ask allow'
}
