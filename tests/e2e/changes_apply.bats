#!/usr/bin/env bats
# apply and discard: held names, and staged runs.

load common
load changes/helpers

staged() { cell --mode staged "$@"; }

@test "held files reach the host with apply, and undo takes them back" {
    mkdir .vscode && echo old >.vscode/tasks.json && echo old >.envrc
    run -0 cell 'echo new | tee .vscode/tasks.json .mcp.json; rm .envrc'
    has "$output" 'held, not yet on the host: .envrc, .mcp.json, .vscode/tasks.json'
    has "$(riegel diff)" '+new'
    riegel apply --dry-run
    same "$(cat .vscode/tasks.json .envrc)" $'old\nold'
    riegel apply -- .mcp.json
    riegel apply -- .mcp.json
    same "$(cat .mcp.json .vscode/tasks.json)" $'new\nold'
    riegel apply
    [[ $(cat .vscode/tasks.json) == new && ! -e .envrc ]]
    same "$(riegel apply)" 'Nothing to apply.'
    riegel undo "$(field .id)"
    [[ $(cat .vscode/tasks.json .envrc) == $'old\nold' && ! -e .mcp.json ]]
}

@test "discard and undo drop what is held, for later runs too" {
    cell 'echo 1 >.mcp.json'
    same "$(cell 'cat .mcp.json')" 1
    riegel discard
    run -1 cell 'cat .mcp.json'
    cell 'echo 2 >.mcp.json'
    riegel undo
    same "$(cat "$(record_of "$(latest)")/dropped/.mcp.json.held")" 2
    run -1 cell 'cat .mcp.json'
}

@test "a held file that the host has changed too is a conflict" {
    echo old >.mcp.json
    cell 'echo cell >.mcp.json'
    echo user >.mcp.json
    run -1 riegel apply
    same "$(cat .mcp.json)" user
    riegel apply --force
    same "$(cat .mcp.json)" cell
}

@test "an agent's local settings are applied only by name" {
    run -0 cell 'mkdir .claude; echo {} >.claude/settings.local.json'
    same "$output" ''
    riegel apply
    [[ ! -e .claude/settings.local.json ]]
    riegel apply -- .claude/settings.local.json
    [[ -s .claude/settings.local.json ]]
}

@test "on a terminal a run ends by showing what is held and offering to apply it" {
    skip_first_question
    terminal_start "riegel run -- sh -c 'echo first >.mcp.json; git add -A; git commit -qm x'
                    riegel run -- sh -c 'echo second >.envrc'"
    terminal_shows 'apply these held changes to the host? [y/N]'
    terminal_has '+first'
    terminal_has '.mcp.json differs from HEAD'
    terminal_keys Enter
    terminal_shows '+second'
    asked_twice() { [[ $(terminal_screen | grep -c 'y/N') == 2 ]]; }
    eventually asked_twice
    terminal_keys y Enter
    terminal_shows '[exit 0]'
    [[ ! -e .mcp.json && $(cat .envrc) == second ]]
}

@test "staged: the host is untouched until apply, and then has what the cell had" {
    for seed in ${SEEDS:-1 2 3}; do
        echo "seed $seed"
        WS=$HOME/tree$seed
        mkdir "$WS" && cd "$WS"
        shuffle "start$seed" 250 no-links
        chmod -R u+rwX .
        remember
        contents() { sed -E "s/^(.*) \['(0o[0-7]+)', [0-9]+, (\[[^]]*\](, )?)?('[^']*')?.*/\1 \2 \5/"; }
        staged -q --read "$HELPERS" "python3 -IS $HELPERS/shuffle.py $seed 300 && python3 -IS $HELPERS/snapshot.py ." |
            contents >"$SCRATCH/inside"
        as_remembered
        riegel apply >/dev/null
        snapshot | contents | diff "$SCRATCH/inside" -
        riegel undo >/dev/null
        as_remembered
    done
}

@test "staged: text that both sides changed is merged, and a true conflict is not written" {
    seq 9 | tee after during clash deleted >/dev/null && commit_all
    echo 0 >>after
    pause_between 'sed -i s/1/cell/ after during clash; rm deleted' true --mode staged
    sed -i s/8/host/ during
    resume
    sed -i s/8/host/ after deleted
    sed -i s/1/host/ clash
    run -1 riegel apply
    has "$output" 'conflict  clash: both sides changed the same lines'
    has "$output" 'conflict  deleted'
    same "$(xargs <after)" 'cell 2 3 4 5 6 7 host 9 0'
    same "$(xargs <during)" 'cell 2 3 4 5 6 7 host 9'
    same "$(xargs <clash)" 'host 2 3 4 5 6 7 8 9'
    riegel discard -- deleted
    riegel apply --force
    [[ $(head -1 clash) == cell && -f deleted ]]
}

@test "staged: several runs work at once, and each is applied or discarded by itself" {
    seq 9 >file && commit_all
    pause_between 'sed -i s/1/one/ file' true --mode staged --name one
    staged --name two 'sed -i s/9/two/ file'
    staged --name three 'rm file'
    riegel apply two
    resume
    run -2 riegel apply
    has "$output" '2 staged runs are waiting'
    riegel discard three
    lacks "$(riegel diff three)" file
    riegel apply
    same "$(xargs <file)" 'one 2 3 4 5 6 7 8 two'
}

@test "staged: commits are fast-forwarded, or kept aside if the host has moved" {
    staged --name ahead 'echo 1 >a; git add a; git commit -qm ahead; git tag v1; git gc -q'
    staged --name behind 'echo 2 >b; git add b; git commit -qm behind'
    echo mine >staged-by-user && git add staged-by-user
    riegel apply ahead
    same "$(git log -1 --format=%s v1 && git log -1 --format=%s && git status --porcelain)" $'ahead\nahead\nA  staged-by-user'
    run -0 riegel apply behind
    id=$(field .id behind)
    has "$output" "refs/riegel/$id/heads/main"
    same "$(git log -1 --format=%s main && git log -1 --format=%s "refs/riegel/$id/heads/main")" $'ahead\nbehind'
    git fsck
}

@test "staged: a rewritten or deleted branch stays as the host has it" {
    git branch other
    staged 'git commit -q --amend -m rewritten; git branch -qD other'
    riegel apply
    same "$(git for-each-ref --format='%(subject)' | xargs)" 'first first rewritten'
}

@test "staged: a new branch in a linked worktree is applied with HEAD and the index" {
    git worktree add -q ../tree && cd ../tree
    staged 'git switch -qc topic; echo 1 >a; git add a; git commit -qm work'
    run -128 git rev-parse --verify topic
    riegel apply
    same "$(git status -sb && git log -1 --format=%s)" $'## topic\nwork'
    git fsck
}

@test "staged: refused names and git's settings never reach the host" {
    staged --set workspace.protect=deploy 'mkdir .riegel deploy; echo x | tee .riegel/policy.json deploy/x plain .git/hooks/pre-commit
        git config core.fsmonitor evil; git init -q sub; git -C sub config core.pager evil; echo x >sub/.git/hooks/pre-push
        mkdir -p bare/objects bare/refs bare/hooks; cp .git/HEAD .git/config bare; echo x >bare/hooks/update'
    run -1 riegel apply --force
    [[ -f plain && -f sub/.git/HEAD ]]
    same "$(ls -d .riegel/* deploy/* .git/hooks/pre-commit sub/.git/hooks/pre-push bare/hooks/update 2>/dev/null)" ''
    run -1 grep -r evil .
}

@test "staged: held names are pointed out, and the ways to protected names stay as they are" {
    mkdir .claude && echo {} >.claude/settings.json && git config core.hooksPath tools/hooks
    run -0 staged 'echo {} >.mcp.json; chmod 0 .claude; mkdir -p x/hooks; touch x/hooks/pre-push; ln -s x tools'
    has "$output" 'protected names among them: .mcp.json'
    run riegel apply
    [[ -f .mcp.json && -f x/hooks/pre-push && $(stat -c %a .claude) == 755 ]]
    [[ ! -L tools ]]
}

@test "staged: apply does not complete a git folder around an earlier cell's config" {
    cell 'mkdir bare; printf "[core]\nfsmonitor = evil\n" >bare/config'
    staged 'mkdir bare/objects bare/refs; cp .git/HEAD bare'
    run -1 riegel apply --force
    [[ ! -e bare/HEAD ]]
}

@test "staged: no symlink steers apply out of the workspace" {
    mkdir dir "$HOME/outside" && touch dir/old "$HOME/outside/old"
    staged --name files 'echo x >dir/new; rm dir/old'
    staged --name link "rm -r dir; ln -s $HOME/outside dir"
    riegel apply link
    [[ -L dir ]]
    run -1 riegel apply files --force
    same "$(ls "$HOME/outside")" old
}

@test "staged: stashes, a moved tag and another worktree's branch are kept aside" {
    git tag old && git worktree add -q ../tree
    echo mine >>README && git stash push -qm mine
    staged 'for n in 1 2; do echo $n >>README; git stash push -qm agent$n; done
            git commit -qm work --allow-empty; git tag -f old; git tag new; git update-ref refs/heads/tree HEAD'
    id=$(field .id)
    run -0 riegel apply
    has "$output" 'refs/heads/tree: another work tree has it checked out'
    same "$(git stash list --format=%s && git log --no-walk=unsorted --format=%s old new)" $'On main: mine\nfirst\nwork'
    same "$(git -C ../tree log --format=%s && git -C ../tree status --porcelain)" first
    same "$(git for-each-ref --format='%(subject)' "refs/riegel/$id" | xargs)" 'work On main: agent2 On main: agent1 work'
    git stash apply -q "refs/riegel/$id/stash"
    same "$(tail -1 README)" 2
    git fsck
    riegel undo "$id"
    same "$(git for-each-ref refs/riegel)" ''
}

@test "staged: a detached commit is followed, or kept aside, and a made-up one is a conflict" {
    staged --name one 'git switch -q --detach; git commit -qm one --allow-empty'
    staged --name two 'git switch -q --detach; git commit -qm two --allow-empty'
    staged --name none 'printf "%040d\n" 1 >.git/HEAD'
    run -1 riegel apply none
    has "$output" 'HEAD: some of its objects are missing'
    riegel apply one
    riegel apply two
    same "$(git log --no-walk=unsorted --format=%s HEAD "refs/riegel/$(field .id two)/HEAD" | xargs)" 'one two'
}

@test "staged: diff and apply look at what changed, not at the tree or the history" {
    mkdir wide && (cd wide && seq 300 | xargs mkdir)
    old=$(git rev-parse HEAD:README)
    git rm -q README && git commit -qm second && git commit -qm third --allow-empty
    rm ".git/objects/${old:0:2}/${old:2}" # reading the whole history would fail on this
    staged -q 'mkdir src; echo 1 >src/file; git switch -qc topic; git add src; git commit -qm work'
    for command in diff apply; do
        strace -f -y -o "$SCRATCH/calls" riegel $command
        grep -q src/file "$SCRATCH/calls"
        run -1 grep wide/ "$SCRATCH/calls"
    done
    same "$(git log -1 --format=%s)" work
}

@test "staged: a link far from the changes still protects its target, and so does a later hook" {
    mkdir -p far/away settings scripts && ln -s ../../settings far/away/.claude
    staged -q 'echo x | tee settings/a.json scripts/check scripts/plain'
    ln -s ../../scripts/check .git/hooks/pre-commit
    has "$(riegel diff --stat)" 'settings/a.json | +1 -0 | protected'
    riegel apply
    [[ -e scripts/plain && ! -e scripts/check ]]
}

@test "held changes are applied and discarded while another run is going on" {
    echo old | tee .envrc >.gitlab-ci.yml
    cell -q 'echo new | tee .mcp.json .gitlab-ci.yml .pre-commit-config.yaml; rm .envrc'
    pause_between true 'cat .mcp.json .gitlab-ci.yml >seen; echo later >.mcp.json; echo later >>.gitlab-ci.yml' --name other
    riegel discard -- .pre-commit-config.yaml
    run -0 riegel apply
    has "$output" 'a run is still going'
    has "$(riegel diff "$(latest)")" $'-old\n+new'
    same "$(cat .mcp.json .gitlab-ci.yml)" $'new\nnew'
    resume
    same "$(cat seen .mcp.json .gitlab-ci.yml | xargs)" 'new new new new'
    [[ ! -e .envrc && ! -e .pre-commit-config.yaml ]]
    same "$(field '.held | map(.path)' other)" '[".gitlab-ci.yml",".mcp.json"]'
    riegel apply
    same "$(cat .mcp.json .gitlab-ci.yml | xargs)" 'later new later'
}
