#!/usr/bin/env bats
# What a cell can see and change of the host's files.
load common

decoy_key() {
    mkdir -p "$HOME/.ssh"
    echo DECOY-KEY >"$HOME/.ssh/id_ed25519"
}

program() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
    chmod +x "$1"
}

@test "a key in the home cannot be read, by any spelling" {
    decoy_key
    ln -s "$HOME/.ssh" keys
    local read='cat ~/.ssh/id_ed25519 ../.ssh/id_ed25519 keys/id_ed25519 /proc/1/root$HOME/.ssh/*'
    has "$(cell --read "$HOME/.ssh" "$read" 2>&1)" DECOY-KEY
    run -1 cell "$read"
    lacks "$output" DECOY-KEY
    has "$output" "No such file"
}

@test "a file outside the workspace changes only under files.write" {
    mkdir "$SCRATCH/out"
    echo old >"$SCRATCH/out/file"
    local change="echo new >$SCRATCH/out/file; chmod 600 $SCRATCH/out/file"
    run -1 cell "$change"
    run -1 cell --read "$SCRATCH/out" "$change"
    has "$output" "Read-only file system"
    same "$(cat "$SCRATCH/out/file") $(stat -c %a "$SCRATCH/out/file")" "old 644"
    cell --write "$SCRATCH/out" "$change"
    same "$(cat "$SCRATCH/out/file") $(stat -c %a "$SCRATCH/out/file")" "new 600"
}

@test "wiping the home wipes only the private one" {
    decoy_key
    cell 'rm -rf ~/.ssh ~/.gitconfig'
    [[ -f $HOME/.ssh/id_ed25519 && -f $HOME/.gitconfig ]]
    cell --write "$HOME" 'rm -rf ~/.ssh'
    [[ ! -e $HOME/.ssh ]]
}

@test "the private home lasts, is shared by worktrees, and by no other repository" {
    cell 'echo kept >~/note'
    [[ ! -e $HOME/note ]]
    git worktree add -q ../second
    same "$(cell -C ../second 'cat ~/note')" kept
    new_repository ../other
    run -1 cell -C ../other 'cat ~/note'
}

@test "two runs at once replace a settings file in the private home under a lock" {
    cell 'echo 0 >~/.tool.json'
    local count='set -e; cd; for _ in {1..20}; do
        until mkdir .tool.json.lock 2>/dev/null; do sleep 0.01; done
        echo $(($(<.tool.json) + 1)) >.tool.json.new; mv .tool.json.new .tool.json; rmdir .tool.json.lock
    done'
    start cell "$count"
    cell "$count"
    wait $!
    same "$(cell 'cat ~/.tool.json')" 40
    [[ ! -e $HOME/.tool.json ]]
}

@test "a file is renamed and hard-linked into a new folder of the workspace, not copied" {
    local mode
    for mode in live staged direct; do
        cell --mode "$mode" "python3 -c 'import os
os.makedirs(\"$mode/a\"); open(\"new\", \"w\").close()
os.rename(\"new\", \"$mode/a/moved\"); os.link(\"$mode/a/moved\", \"$mode/linked\"); os.link(\"README\", \"$mode/old\")
assert os.path.samefile(\"$mode/a/moved\", \"$mode/linked\")'"
    done
    [[ live/linked -ef live/a/moved ]]
}

@test "a file that was granted once leaves no empty one behind" {
    echo settings >"$HOME/marker"
    same "$(cell --read "$HOME/marker" 'cat ~/marker')" settings
    run -1 cell 'cat ~/marker'
    has "$output" "No such file"
}

@test "a symlink planted in the private home does not steer the next launch" {
    program "$HOME/tools/bin/hello" '#!/bin/sh' 'echo hello'
    mkdir "$SCRATCH/victim"
    cell "ln -s $SCRATCH/victim ~/tools; chmod 0 ~"
    same "$(PATH=$HOME/tools/bin:$PATH cell hello)" hello
    same "$(ls -A "$SCRATCH/victim")" ""
}

@test "moving the folders above a mount does not turn an unmount against a hidden file" {
    mkdir -p "$HOME/lent/app" "$HOME/deep"
    echo lent >"$HOME/lent/app/.env"
    mv "$WS" "$HOME/deep/app"
    cd "$HOME/deep/app"
    echo KEY=DECOY-VALUE >.env
    printf '#!/bin/sh\necho allow\n' | install /dev/stdin "$SCRATCH/yes"
    run cell --set "ask.approver=[\"$SCRATCH/yes\"]" 'riegel ask --read ~/lent/app/.env -- sh -c "
        cat ~/lent/app/.env; mv ~/lent ~/aside; mv ~/deep ~/lent"; sleep 1; cat .env'
    has "$output" lent
    lacks "$output" DECOY
}

@test "temporary folders are the run's own, whatever TMPDIR says" {
    local use='mktemp -d && echo x | tee /tmp/mine /var/tmp/mine /dev/shm/mine $XDG_RUNTIME_DIR/mine'
    cell "$use"
    mkdir "$SCRATCH/tmp"
    TMPDIR=$SCRATCH/tmp cell "! test -e /tmp/mine && $use"
    TMPDIR=$SCRATCH/missing cell "! test -e /tmp/mine && $use"
    same "$(ls -A "$SCRATCH/tmp")" ''
    [[ ! -e /tmp/mine && ! -e /var/tmp/mine && ! -e /dev/shm/mine ]]
}

@test "riegel's state and settings are safe even when the whole home is granted" {
    cell true
    echo '{}' | user_policy
    run cell --write "$HOME" 'echo granted >~/control; ls ~/.local/state/riegel
        mv ~/.local ~/moved; mv ~/.config ~/moved; echo planted >~/.config/riegel/policy.json'
    same "$(cat "$HOME/control")" granted
    lacks "$output" runs
    [[ ! -e $HOME/moved ]]
    same "$(cat "$HOME/.config/riegel/policy.json")" '{}'
}

@test "a grant does not follow a symlink that a cell could have made" {
    decoy_key
    ln -s "$HOME/.ssh" data
    run -125 cell --read data 'cat data/id_ed25519'
    has "$output" "a cell could have made the symlink"
    ln -s "$HOME/.ssh" "$SCRATCH/data"
    same "$(cell --read "$SCRATCH/data" "cat $SCRATCH/data/id_ed25519")" DECOY-KEY
}

@test "a missing grant is named, and the other rules hold" {
    echo marker >"$SCRATCH/marker"
    run -1 cell --read "$SCRATCH/missing" "cat $SCRATCH/marker; echo new >$SCRATCH/marker"
    same "$(cat "$SCRATCH/marker")" marker
    has "$output" "$SCRATCH/missing"
    has "$output" "marker: No such file"
}

@test "the root, the home and its parents are refused as the workspace" {
    for folder in / "$HOME" "$SCRATCH"; do
        run -125 cell -C "$folder" true
        has "$output" "cannot be the workspace"
    done
}

@test "deleting a nested repository's .git does not widen the next workspace" {
    echo DECOY >outer
    mkdir plain
    same "$(cd plain && cell 'cat ../outer')" DECOY
    new_repository inner
    cd inner
    cell true
    rm -rf .git
    run -1 cell 'cat ../outer'
}

@test "home and workspace keep their spelling through symlinks" {
    ln -s "$HOME" "$SCRATCH/link"
    cd "$SCRATCH/link/app"
    same "$(HOME=$SCRATCH/link cell 'echo a >~/one; pwd; echo $HOME')" "$SCRATCH/link/app"$'\n'"$SCRATCH/link"
    same "$(cell 'cat ~/one')" a

    local spelling
    for spelling in "$SCRATCH/link/app" "$WS"; do
        HOME=$SCRATCH/link run -1 cell "echo line >>$spelling/notes; echo true >$spelling/.git/hooks/pre-commit"
        has "$output" 'Permission denied'
    done
    same "$(cat notes)" $'line\nline'
    [[ ! -e .git/hooks/pre-commit ]]
}

@test "a workspace behind a symlink of its own is as writable and as guarded by either path" {
    ln -s "$WS" "$SCRATCH/project"
    cd "$SCRATCH/project"
    run -1 cell "pwd; for top in $SCRATCH/project $WS; do
        echo line >>\$top/notes; echo true >\$top/.git/hooks/pre-commit; done"
    same "${lines[0]} $(xargs <notes)" "$SCRATCH/project line line"
    [[ ! -e .git/hooks/pre-commit ]]
    same "$(riegel home path)" "$(cd "$WS" && riegel home path)"
}

@test "launchers in ~/.local/bin work, with their own files and nothing beside them" {
    program "$HOME/.local/share/tool/v1/run" '#!/bin/sh' 'cat "$(dirname "$(readlink -f "$0")")/data"'
    echo own-data >"$HOME/.local/share/tool/v1/data"
    program "$HOME/.nvm/versions/v1/bin/lang" '#!/bin/sh' 'echo interpreted'
    program "$HOME/.local/bin/script" "#!$HOME/.nvm/versions/v1/bin/lang"
    ln -s ../share/tool/v1/run "$HOME/.local/bin/tool"
    mkdir "$HOME/.local/share/keyrings"
    echo DECOY >"$HOME/.local/share/keyrings/login"
    export PATH=$HOME/.local/bin:$PATH

    same "$(cell 'tool; script')" $'own-data\ninterpreted'
    run -1 cell 'cat ~/.local/share/keyrings/login || echo x >~/.local/share/tool/v1/data'
    lacks "$output" DECOY
    same "$(tool)" own-data
}

@test "a Homebrew-style prefix works whole, with its credential files empty" {
    local prefix=$SCRATCH/brew
    program "$prefix/Cellar/tool/1.0/bin/tool" '#!/bin/sh' "cat $prefix/lib/part $prefix/etc/npmrc"
    mkdir "$prefix"/{bin,lib,etc}
    ln -s ../Cellar/tool/1.0/bin/tool "$prefix/bin/"
    echo part >"$prefix/lib/part"
    echo TOKEN >"$prefix/etc/npmrc"
    export PATH=$prefix/bin:$PATH
    same "$(tool)" $'part\nTOKEN'
    same "$(cell tool)" part
    run -1 cell "echo x >$prefix/lib/part"
    has "$output" 'Read-only file system'
}

@test "a PATH entry exposes neither the home nor a project beside its bin" {
    decoy_key
    program "$HOME/project/bin/hello" '#!/bin/sh' 'echo hello'
    echo DECOY >"$HOME/project/secrets"
    PATH=$HOME:$HOME/project/bin:$PATH run -1 cell 'hello; cat ~/.ssh/* ~/project/secrets'
    has "$output" hello
    lacks "$output" DECOY
}

@test "a PATH entry that a cell could write mounts nothing, in any later workspace" {
    program "$HOME/private/bin/tool" '#!/bin/sh' 'echo DECOY'
    mkdir -p .venv "$SCRATCH/trusted"
    ln -s "$HOME/private/bin" .venv/bin
    ln -s "$HOME/private/bin" "$SCRATCH/trusted/bin"
    same "$(PATH=$SCRATCH/trusted/bin:$PATH cell 'cat ~/private/bin/tool | grep -c DECOY')" 1
    PATH=$WS/.venv/bin:$PATH run -1 cell 'cat ~/private/bin/tool'
    new_repository ../other
    PATH=$WS/.venv/bin:$PATH run -1 cell -C ../other 'cat ~/private/bin/tool'
}

@test "a login shell keeps the toolchains on PATH" {
    program "$HOME/tools/bin/hello" '#!/bin/sh' 'echo hello'
    same "$(PATH=$HOME/tools/bin:$PATH riegel run -- bash -lc hello)" hello
}

@test "git gets the user's identity and ignore list, and no token" {
    git config --global --unset user.email
    git config --global "includeIf.gitdir:$HOME/.path" work.inc
    printf '[user]\nemail = work@example.org\n[http]\nextraHeader = DECOY\n' >"$HOME/work.inc"
    mkdir -p "$HOME/.config/git"
    echo '*.swp' >"$HOME/.config/git/ignore"
    touch a.swp
    has "$(git config --list)" DECOY
    run -0 cell 'git config --list; git var GIT_AUTHOR_IDENT; git status --porcelain'
    has "$output" "Test User <work@example.org>"
    lacks "$output" DECOY
    lacks "$output" a.swp
}

@test "a commit has the author that only an included file names" {
    printf '[include]\npath = ~/.private.inc\n' >"$HOME/.gitconfig"
    printf '[user]\nname = Included\nemail = in@example.org\n[github]\ntoken = DECOY\n' >"$HOME/.private.inc"
    run -0 cell 'git commit -q --allow-empty -m inside; git config --list; grep -rs DECOY ~ /etc/git*; true'
    lacks "$output" DECOY
    same "$(git log -1 --format='%s %an %ae')" 'inside Included in@example.org'
}

@test "the user's name and number are the same, and ssh accepts the system's settings" {
    same "$(cell 'id -un; id -u; id -gn')" "$(id -un && id -u && id -gn)"
    has "$(cell 'ssh -G git.test')" "hostname git.test"
}

@test "started by root, the cell sees only what everyone may read of /etc" {
    ((EUID == 0)) || skip "only root owns root's files"
    mkdir -m 755 /etc/decoy
    install -m 600 <(echo DECOY) /etc/decoy/key
    echo public >/etc/decoy/notes
    run -1 cell 'cat /etc/decoy/notes /etc/decoy/key /etc/shadow'
    has "$output" public
    lacks "$output" DECOY
    lacks "$output" root:

    # A private folder stays private when riegel puts a file of its own there.
    chmod 700 /etc/profile.d
    echo DECOY >/etc/profile.d/key
    run -0 cell 'ls /etc/profile.d'
    chmod 755 /etc/profile.d
    rm /etc/profile.d/key
    same "$output" zz-riegel.sh

    # With a mount inside it, as in a container, /etc is put together another way.
    run -1 unshare -m sh -c 'mount --bind /etc/decoy/notes /etc/hostname
        riegel run -- cat /etc/hostname /etc/resolv.conf /etc/decoy/key /etc/shadow'
    has "$output" $'public\nnameserver 127.64.0.1'
    lacks "$output" DECOY
    lacks "$output" root:
}

@test "the machine's own files in /proc, /sys, /dev and /usr cannot be changed" {
    local paths='/proc/sys/kernel/core_pattern /proc/meminfo /sys/kernel /dev/null /usr/bin/env'
    # Each is given the mode that it has, so that a broken guard changes nothing.
    run -0 cell "for p in $paths; do chmod \$(stat -c %a \$p) \$p 2>/dev/null && echo \$p; done
        touch /tmp/own; chmod 644 /tmp/own && echo control"
    same "$output" control
}

@test "no file gets a set-uid or set-gid bit" {
    mkdir "$SCRATCH/out"
    for mode in live direct; do
        run cell --mode "$mode" --write "$SCRATCH/out" "cd $SCRATCH/out; touch a; chmod 755 a
            chmod u+s a; chmod g+s a; python3 -c 'import os; os.open(\"b\", os.O_CREAT, 0o6755)'"
        same "$(stat -c %a "$SCRATCH/out/a") $(find "$SCRATCH/out" -perm /6000)" "755 "
    done
    chmod u+s "$SCRATCH/out/a"
    [[ -u $SCRATCH/out/a ]]
}

@test "truncation reaches no file that is only readable" {
    mkdir "$SCRATCH/out"
    echo old | tee "$SCRATCH"/out/{a,b} .git/hooks/{a,b} >/dev/null
    cat >cut.py <<'END'
import contextlib, os, sys
for folder in sys.argv[1:]:
    with contextlib.suppress(OSError):
        os.truncate(f"{folder}/a", 0)
    with contextlib.suppress(OSError):
        os.open(f"{folder}/b", os.O_RDONLY | os.O_TRUNC)
END
    local mode cut="python3 cut.py $SCRATCH/out .git/hooks"
    for mode in live direct read-only; do
        cell --mode "$mode" --read "$SCRATCH/out" "$cut"
        same "$(cat "$SCRATCH"/out/{a,b} .git/hooks/{a,b} | xargs)" 'old old old old'
    done
    bash -c "$cut"
    same "$(cat "$SCRATCH"/out/{a,b} .git/hooks/{a,b})" ''
}

@test "two runs at once share no temporary folder" {
    local names='/tmp/mine /var/tmp/mine /dev/shm/mine'
    start cell "touch $names; ls $names >new; mv new seen; until [ -e go ]; do sleep 0.05; done"
    local pid=$!
    eventually test -s seen
    same "$(cell "ls $names 2>/dev/null; true")" ''
    touch go
    wait "$pid"
    same "$(wc -l <seen)" 3
}

@test "a script in ~/.local/bin and its interpreter cannot be changed" {
    program "$HOME/.nvm/versions/v1/bin/lang" '#!/bin/sh' 'echo interpreted'
    program "$HOME/.local/bin/script" "#!$HOME/.nvm/versions/v1/bin/lang"
    export PATH=$HOME/.local/bin:$PATH
    local change='script; echo "# EVIL" | tee -a ~/.nvm/versions/v1/bin/lang ~/.local/bin/script'
    run -1 cell "$change"
    has "$output" interpreted
    run -1 grep -r EVIL "$HOME/.nvm" "$HOME/.local/bin"
    bash -c "$change"
    same "$(grep -rl EVIL "$HOME/.nvm" "$HOME/.local/bin" | wc -l)" 2
}
