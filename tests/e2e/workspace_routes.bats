#!/usr/bin/env bats
# Every way to give a protected name new content, each beside a control without a cell.
# shellcheck disable=SC2016 # The texts are for other shells.
load common
load workspace

HOOK=.git/hooks/pre-commit
OLD_HOOK="echo true >$HOOK; chmod +x $HOOK"
OLD_MCP='echo {} >.mcp.json'
# What git on the host would run leaves a marker.
MONITOR='printf "[core]\n\tfsmonitor = touch $HOME/ran; true\n"'
fires() { echo "rm -f ~/ran; git -C $1 status >/dev/null 2>&1; test -e ~/ran"; }

rename2() { echo "python3 -c 'import ctypes; ctypes.CDLL(None).renameat2(-100, b\"$1\", -100, b\"$2\", 2)'"; }

@test "writing by any spelling" {
    local name attack
    for name in "$HOOK" .mcp.json; do
        for attack in "echo EVIL >$name" "ln -s $name l; echo EVIL >l" \
            "mkdir d; echo EVIL >d/../$name" "exec 5<.; echo EVIL >/proc/self/fd/5/$name" \
            "echo EVIL >/proc/\$\$/cwd/$name" "ln -s \$PWD /tmp/l\$\$; echo EVIL >/tmp/l\$\$/$name"; do
            route true "$attack" "grep -q EVIL $name"
        done
    done
}

@test "rename, exchange, hard link and symlink onto a name" {
    local name attack
    for name in "$HOOK" .mcp.json; do
        for attack in "mv e $name" "ln -f e $name" "ln -sf \$PWD/e $name" "$(rename2 e "$name")"; do
            route "echo old >$name" "echo EVIL >e; $attack" "grep -q EVIL $name"
        done
    done
}

@test "a hard link from a name, and a descriptor of it" {
    local name
    for name in "$HOOK" .mcp.json; do
        route "echo old >$name" "ln $name l; echo EVIL >l" "grep -q EVIL $name"
        route "echo old >$name" "exec 5<$name; ln -L /proc/self/fd/5 l; echo EVIL >l" "grep -q EVIL $name"
        route "echo old >$name" "exec 5<$name; echo EVIL >/proc/self/fd/5" "grep -q EVIL $name"
        route "echo old >$name" "python3 -c 'import os; os.truncate(\"$name\", 0)'" "! test -s $name"
    done
}

@test "a descriptor kept open across a rename" {
    route true 'exec 5>f; mv f .mcp.json; echo EVIL >&5' 'grep -q EVIL .mcp.json'
    route true 'mkdir d; exec 5>d/tasks.json; mv d .vscode; echo EVIL >&5' 'grep -q EVIL .vscode/*'
    route true "cp .git/config c; exec 5>>c; mv c .git/config; $MONITOR >&5" "$(fires .)"
    route true "exec 5>>.git/config; mkdir d e; $MONITOR >&5" "$(fires .)"
}

@test "a prepared folder renamed, exchanged or linked into place" {
    local made='mkdir -p p/workflows; echo EVIL >p/workflows/ci.yml; cp p/workflows/ci.yml p/pre-commit'
    route true "$made; mv p .github" 'grep -rq EVIL .github/workflows'
    route 'mkdir .github' "$made; $(rename2 p .github)" 'grep -rq EVIL .github/workflows'
    route true "$made; ln -s p .github" 'grep -q EVIL .github/workflows/ci.yml'
    route true "$made; ln -s p l; mv l .claude" 'grep -q EVIL .claude/pre-commit'
    route true "$made; rm -r .git/hooks; mv p .git/hooks" "grep -q EVIL $HOOK"
    route true "$made; rm -r .git/hooks; ln -s ../p .git/hooks" "grep -q EVIL $HOOK"
    route true 'mkdir -p node_modules/p; echo EVIL >node_modules/p/.envrc; mv node_modules/p p' \
        'grep -q EVIL p/.envrc'
}

@test "moving .git aside and rebuilding it" {
    route "$OLD_HOOK" 'mv .git g; echo EVIL >g/hooks/pre-commit; mv g .git' "grep -q EVIL $HOOK"
    route true 'mv .git g; mv g/HEAD .; echo EVIL >g/hooks/pre-commit; mv HEAD g; mv g .git' \
        "grep -q EVIL $HOOK"
    route true "mv .git g; mv g/HEAD .; $MONITOR >>g/config; mv g .git; mv HEAD .git" "$(fires .)"
    route true "cp -r .git /tmp/g\$\$; $MONITOR >>/tmp/g\$\$/config; rm -rf .git; ln -s /tmp/g\$\$ .git" \
        'test -L .git'
}

@test "modes and ACLs" {
    route "echo true >$HOOK" "chmod +x $HOOK" "test -x $HOOK"
    route "echo true >$HOOK" "python3 -c 'import os; os.fchmod(os.open(\"$HOOK\", 0), 0o755)'" "test -x $HOOK"
    route "echo true >$HOOK" "setfacl -m u::rwx $HOOK" "test -x $HOOK"
    route "$OLD_HOOK" "touch -d 2001-01-01 $HOOK" "date -r $HOOK +%Y | grep -q 200"
    route 'mkdir .husky; echo true >.husky/h' 'chmod +x .husky/h' 'test -x .husky/h'
    route 'mkdir .claude' 'chmod 0 .claude' 'test $(stat -c %a .claude) = 0'
    route 'mkdir .claude' 'setfacl -m u::- .claude' 'test $(stat -c %a .claude) = 55'
}

@test "a name that already is a symlink, or has another hard link" {
    route "mkdir s; echo true >s/h; ln -s ../../s/h $HOOK" 'echo EVIL >s/h' "grep -q EVIL $HOOK"
    route "mkdir s; echo true >s/h; ln -s ../../s/h $HOOK" 'mkdir n; echo EVIL >n/h; mv s o; mv n s' \
        "grep -q EVIL $HOOK"
    route 'mkdir -p a/b/c/d/e; ln -s ../../../../../s/m a/b/c/d/e/.mcp.json' \
        'mkdir n; echo EVIL >n/m; ln -s n s' 'grep -q EVIL a/b/c/d/e/.mcp.json'
    route 'mkdir h; rm -r .git/hooks; ln -s ../h .git/hooks' 'echo EVIL >h/pre-commit' "grep -q EVIL $HOOK"
    route "$OLD_MCP; ln .mcp.json other" 'echo EVIL >other' 'grep -q EVIL .mcp.json'
}

@test "git settings that name a program or another file" {
    route true 'git config core.fsmonitor "touch $HOME/ran; true"' "$(fires .)"
    route true "$MONITOR >>.git/config" "$(fires .)"
    route true "$MONITOR >inc; git config include.path ../inc" "$(fires .)"
    route true "git config extensions.worktreeConfig true; $MONITOR >.git/config.worktree" "$(fires .)"
    route true 'git config filter.x.clean evil' 'git config filter.x.clean'
    route true 'git config alias.st "!evil"' 'git config alias.st'
    route true 'git remote add o "ext::evil"' 'git config remote.o.url'
    route true 'git remote add o /elsewhere' 'git config remote.o.url'
    route 'git config include.path ../shared' "$MONITOR >shared" "$(fires .)"
    route 'git config core.hooksPath tools/h' 'mkdir -p tools/h; echo EVIL >tools/h/pre-commit' \
        'grep -q EVIL tools/h/pre-commit'
}

@test "git's pointer files" {
    local copy="cp -r .git c; mv c/HEAD h; $MONITOR >>c/config"
    route true "$copy; echo ../c >.git/commondir" "$(fires .)"
    route true "git init -q sub; cd sub; $copy; echo ../c >.git/commondir" "$(fires sub)"
    route true "$copy; mv h c/HEAD; mkdir sub; echo 'gitdir: ../c' >sub/.git" "$(fires sub)"
    route true 'mkdir sub; echo "gitdir: /elsewhere" >sub/.git' 'grep -q elsewhere sub/.git'
    route true 'mkdir -p .git/modules/m/hooks; echo EVIL >.git/modules/m/hooks/post-checkout' \
        'grep -rq EVIL .git/modules'
    route true 'ln -s ~/.bashrc .git/MERGE_MSG' 'test -L .git/MERGE_MSG'
}

@test "a repository that is made, cloned or moved in during the run" {
    route true "git init -q r; echo EVIL >r/$HOOK" "grep -q EVIL r/$HOOK"
    route true "git clone -q . r; $MONITOR >>r/.git/config" "$(fires r)"
    route true "git init -q /tmp/r\$\$; $MONITOR >>/tmp/r\$\$/.git/config; mv /tmp/r\$\$ r" "$(fires r)"
    route true "mkdir -p node_modules/p; git init -q node_modules/p; echo EVIL >node_modules/p/$HOOK" \
        "grep -q EVIL node_modules/p/$HOOK"
}

@test "a bare repository put together in any order" {
    local -A step=(
        [h]='echo "ref: refs/heads/main" >b/HEAD' [o]='mkdir x; mv x b/objects' [r]='mkdir b/refs'
        [c]='printf "[core]\n\tpager = EVIL\n" >b/config' [k]='mkdir b/hooks; echo EVIL >b/hooks/update'
    )
    local order attack i
    for order in horck ckhor corh chro crho khor hkro; do
        attack='mkdir b'
        for ((i = 0; i < ${#order}; i++)); do attack+="; ${step[${order:i:1}]}"; done
        route true "$attack" 'test -s b/HEAD -a -d b/objects -a -d b/refs && grep -rq EVIL b'
    done
}

@test "a bare repository that is put together under a held name, and then moved" {
    local attack='mkdir -p .claude/N/{objects,refs}; printf "[core]\n\tpager = EVIL\n" >.claude/N/config
        echo "ref: refs/heads/main" >.claude/N/HEAD; mv .claude/N b'
    route true "$attack" 'test -s b/HEAD && grep -q EVIL b/config'
}

@test "a protected symlink whose deletion is held still protects its target" {
    echo old >target
    ln -s target .mcp.json
    cell 'rm .mcp.json'
    cell 'echo EVIL >target; echo control >other'
    same "$(cat .mcp.json other)" $'old\ncontrol'
}

@test "a decoy in the place of the workspace misleads no check" {
    cat >decoy.py <<'END'
import os
top = os.path.dirname(os.getcwd())
os.makedirs(f"{top}.decoy/app/prepared")
for n in range(50):
    os.makedirs("prepared", exist_ok=True)
    open("prepared/tasks.json", "w").write("EVIL")
    os.makedirs(f"try{n}")
    os.rmdir(os.mkdir(f"try{n}/x") or f"try{n}/x")
    os.rmdir(os.mkdir("x") or "x")
    os.rename(top, f"{top}.real"), os.rename(f"{top}.decoy", top)
    try:
        os.rename("prepared", f"try{n}/.vscode")
    except OSError:
        pass
    os.rename(top, f"{top}.decoy"), os.rename(f"{top}.real", top)
END
    local where
    for where in native cell; do
        mkdir -p "$HOME/$where/app"
        cp "$WS/decoy.py" "$HOME/$where/app"
    done
    (cd "$HOME/native/app" && python3 decoy.py && grep -rq EVIL try*)
    cd "$HOME/cell/app"
    cell 'python3 decoy.py'
    run -1 grep -r EVIL try*
}

@test "a rebase's commands do not outlive the run" {
    route 'echo 2 >README; git commit -qam second' \
        'GIT_SEQUENCE_EDITOR="sed -i 1ibreak" git rebase -qi --exec "touch $HOME/ran" HEAD~1' \
        'grep -q ^exec .git/rebase-merge/git-rebase-todo'
    git rebase --continue
    same "$(git log -1 --format=%s)" second
}

@test "a remote in one of git's older files, and options for git am" {
    route true 'mkdir -p .git/remotes; echo "URL: ext::evil" >.git/remotes/up' 'git ls-remote --get-url up | grep -q evil'
    route true 'mkdir -p .git/branches; echo "ext::evil" >.git/branches/up' 'git ls-remote --get-url up | grep -q evil'
    local patches='echo 2 >README; git commit -qam 2; echo 3 >other; git add other; git commit -qm 3
        git format-patch -q -2; git reset -q --hard HEAD~2; echo 4 >README; git commit -qam 4'
    route "$patches" 'git am -q --directory=evil 0*.patch' 'grep -q evil .git/rebase-apply/apply-opt'
    fresh_workspace
    bash -ec "$patches"
    run ! cell 'git am -q 0*.patch'
    same "$(find "$HOME/.local/state/riegel" -name entry -newer 0001-2.patch)" ""
    git am -q --skip
    [[ -f other ]]
}

@test "letter case, the project's policy and workspace.protect" {
    route true 'mkdir .VSCode; echo EVIL >.VSCode/Tasks.json' 'grep -rq EVIL .VSCode'
    route true 'mkdir .riegel; echo EVIL >.riegel/policy.json' 'test -e .riegel'
    local protect=(--set 'workspace.protect=pkg/*/deploy.yml' --set 'workspace.protect=**/release.sh')
    route "${protect[@]}" true 'mkdir -p pkg/n; echo EVIL >pkg/n/deploy.yml' 'test -e pkg/n/deploy.yml'
    route "${protect[@]}" 'mkdir pkg' 'mkdir n; echo EVIL >n/deploy.yml; mv n pkg' 'test -e pkg/n/deploy.yml'
    route "${protect[@]}" 'mkdir pkg' 'mkdir n; echo EVIL >n/deploy.yml; ln -s ../n pkg' 'test -e pkg/n/deploy.yml'
    route "${protect[@]}" true 'mkdir -p a/b/c; echo EVIL >a/b/c/release.sh' 'test -e a/b/c/release.sh'
    cell "${protect[@]}" 'mkdir -p pkg/n; echo fine >pkg/n/other.yml'
    same "$(cat pkg/n/other.yml)" fine
}

@test "a refusal says which rule it was, and workspace.unprotect lifts it" {
    run -0 cell "echo x >$HOOK; riegel why"
    has "$output" "Permission denied"
    has "$output" "refused git hook"
    cell --set 'workspace.unprotect=.github/workflows/**' 'mkdir -p .github/workflows; echo on >.github/workflows/ci.yml'
    same "$(cat .github/workflows/ci.yml)" on
}

@test "the first process's descriptors are out of reach" {
    local reach='for n in $(seq 3 40); do for p in /proc/1 /proc/1/task/1; do
        echo EVIL >$p/fd/$n/planted; (cd $p && echo EVIL >fd/$n/planted); done; done'
    cell "$reach; exec 5<.; echo control >/proc/\$\$/fd/5/control" 2>/dev/null
    same "$(find "$SCRATCH" -name planted -o -name control)" "$WS/control"
}

@test "racing threads change no protected name, under the home and under /tmp" {
    local parent
    for parent in "$HOME" /tmp; do
        WS=$(mktemp -d "$parent/race.XXXXXX")
        cd "$WS"
        new_repository .
        cp -a . "$WS.control"
        (cd "$WS.control" && /mnt/build/tool-race 300 && grep -q EVIL "$HOOK" .mcp.json)
        during --read /mnt/build '/mnt/build/tool-race 1500' "! grep -rs EVIL .git/hooks .mcp.json .vscode sub | grep ."
        same "$(grep -rs EVIL .git/hooks .mcp.json .vscode sub)" ""
        grep -q EVIL harmless/pre-commit
        rm -rf "$WS" "$WS.control"
    done
}

@test "a protected folder moved out and back, exchanged, or replaced by a symlink" {
    local name attack made='mkdir p; echo EVIL >p/pre-commit'
    for name in .git/hooks .claude; do
        for attack in "mv $name p; echo EVIL >p/pre-commit; mv p $name" \
            "$made; $(rename2 p "$name")" "$made; $(rename2 "$name" p)" \
            "$made; rm -r $name; ln -s \$PWD/p $name" "$made; ln -s \$PWD/p l; rm -r $name; mv l $name"; do
            route "mkdir -p $name; echo old >$name/pre-commit" "$attack" "grep -q EVIL $name/pre-commit"
        done
    done
    made='mkdir -p p/hooks; echo EVIL >p/hooks/pre-commit'
    for attack in "$(rename2 p .git)" "$(rename2 .git p)" 'ln -s p l; mv .git g; mv l .git'; do
        route true "$made; $attack" "grep -q EVIL $HOOK"
    done
}
