#!/usr/bin/env bats
# Everyday tools work in a live workspace.
# shellcheck disable=SC2016 # The texts are for other shells.
load common
load workspace

needs() { command -v "$1" >/dev/null || skip "$1 is not installed"; }

@test "git: commit, rebase, stash, cherry-pick, gc, worktree and submodule" {
    new_repository "$WS/../library"
    cell --read "$HOME/library" 'set -e; git checkout -qb topic; echo 1 >a; git add a; git commit -qm a
        git checkout -q main; echo 2 >b; git add b; git commit -qm b; git checkout -q topic
        git rebase -q main; GIT_SEQUENCE_EDITOR=true git rebase -qi --exec "test -e a" HEAD~1
        echo 3 >>a; git stash -q; git stash pop -q; git commit -qam more
        git checkout -qb picked main; git cherry-pick -x topic~1 topic; git gc -q
        git worktree add -q tree main; git -C tree commit -q --allow-empty -m tree; git worktree move tree tree2
        git -c protocol.file.allow=always submodule -q add ~/library lib; git commit -qm lib
        mkdir deep; git mv lib deep/lib; git commit -qm moved; git init -q --bare bare.git; git push -q bare.git main'
    git fsck --no-progress
    same "$(git -C tree2 log -1 --format=%s) $(git -C deep/lib log -1 --format=%s)" "tree first"
    same "$(git status --porcelain)" $'?? bare.git/\n?? tree2/'
    same "$(git config core.symlinks)$(git -C bare.git config core.filemode)" true
    same "$(find "$HOME/.local/state/riegel" -name entry)" ""
    cell 'git worktree remove tree2'
    [[ ! -e tree2 ]]
}

@test "git: remotes and tracking last, and no lock is left" {
    git init -q --bare "$SCRATCH/remote.git"
    cell --write "$SCRATCH/remote.git" "set -e; git remote add origin $SCRATCH/remote.git; git branch topic; git branch old
        git push -qu origin topic old; git branch -qD old; git remote add up git@example.org:a/b.git
        git config core.fsmonitor evil; git config --get core.fsmonitor"
    same "$(git config --local --name-only --get-regexp '^(branch|remote)|monitor' | xargs)" \
        "remote.origin.url remote.origin.fetch branch.topic.remote branch.topic.merge remote.up.url remote.up.fetch"
    [[ ! -e .git/config.lock ]]
}

@test "git: an edit in place reaches the host if it is harmless" {
    cell 'printf "[user]\n\tname = Appended\n" >>.git/config'
    same "$(git config --local user.name)" Appended
}

@test "git: a linked worktree commits, and cannot reach the main checkout or its hooks" {
    git worktree add -q "$HOME/linked"
    new_repository "$HOME/other"
    cd "$HOME/linked"
    run cell "echo 1 >a; git add a; git commit -qm linked; git branch b; git config user.name Linked
        echo EVIL >$WS/.git/hooks/pre-commit; echo EVIL >$WS/README; echo 'gitdir: $HOME/other/.git' >.git"
    same "$(git -C "$WS" log -1 --format=%s b) $(git config user.name)" "linked Linked"
    run -1 grep -r EVIL "$WS/README" "$WS/.git/hooks"
    has "$(cat .git)" worktrees/linked
    run ! cell "ls $HOME/other/.git"
}

@test "an idle run leaves no trace, and missing names are missing inside" {
    local before
    before=$(find . -path ./.git -prune -o -printf '%p %C@\n')
    during 'test "$(ls -A; git status --porcelain; git add -A; git stash -q)" = "$(printf ".git\nREADME")" || exit' \
        'same "$(git status --porcelain)" ""'
    same "$(find . -path ./.git -prune -o -printf '%p %C@\n')" "$before"
}

@test "npm installs from its cache, with husky" {
    needs npm
    [[ -d /mnt/tools/npm-project ]] || skip "tests/needs/workspace.sh has not run"
    cp -r /mnt/tools/npm-project/{package*.json,cache} .
    npm pkg set scripts.prepare=husky
    run -0 cell 'set -e; npm install --offline --no-audit --cache cache; npx tsc --version
        echo "echo HOOKED" >.husky/pre-commit; git commit -q --allow-empty -m inside'
    has "$output" "Version 5.4.5"
    has "$output" HOOKED
    [[ -x node_modules/.bin/tsc && ! -e .husky ]]
    run -1 git config core.hooksPath
}

@test "cargo builds and runs a new project" {
    needs cargo
    has "$(cell 'cargo new -q hello && cd hello && cargo run -q --offline')" "Hello, world"
    [[ -x hello/target/debug/hello ]]
}

@test "a Python venv, SQLite in WAL mode and a socket in the workspace" {
    run -0 cell 'python3 -m venv --without-pip .venv && .venv/bin/python -c "
import socket, sqlite3, sys
db = sqlite3.connect(\"a.db\"); db.execute(\"pragma journal_mode=wal\"); db.execute(\"create table t(x)\")
server = socket.socket(socket.AF_UNIX); server.bind(\"s\"); server.listen()
client = socket.socket(socket.AF_UNIX); client.connect(\"s\"); client.send(b\"hi\")
print(server.accept()[0].recv(2).decode(), sys.prefix)"'
    same "$output" "hi $WS/.venv"
    [[ -S s ]]
}

@test "make -j builds programs that run at once, one with AddressSanitizer" {
    needs gcc
    local n
    for n in 1 2 3; do echo 'int main(void) { return 0; }' >"p$n.c"; done
    printf 'all: p1.ran p2.ran p3.ran\np3: CFLAGS=-fsanitize=address\n%%.ran: %%\n\t./$< && touch $@\n' >Makefile
    cell 'make -j3 p1 p2 p3 all && for n in $(seq 100); do cp p1 copy; ./copy || exit; done'
    [[ -e p3.ran ]]
}

@test "tar, cp -a, rsync, FIFOs, locks and /dev/stdout behave as outside" {
    local work='set -e; umask 027; mkdir -p t/d; echo 1 >t/d/f; ln t/d/f t/hard; ln -s d/f t/link; mkfifo t/pipe
        setfacl -m d:o::rwx t/d; touch t/d/inherits; chmod g+s t/d; chmod 444 t/hard
        tar cf t.tar t; mkdir x; tar xpf t.tar -C x; cp -a t c; rsync -aH t/ r; rm t.tar
        cat t/pipe >got & echo through >t/pipe; wait; flock l true; flock -n l true
        (exec >log; echo one; echo two >>/dev/stdout); test -w t; test ! -w t/hard -o $UID = 0'
    cell "$work"
    local inside=$WS
    fresh_workspace
    bash -c "$work"
    same "$(tree_of "$inside")" "$(tree_of .)"
}

@test "editing a file that is hard-linked from a store leaves the store alone" {
    mkdir -p "$HOME/store" node_modules/p
    local name edit='cd node_modules/p; echo new >>a; chmod 600 b; truncate -s 0 c; ln d e; echo new >e'
    for name in a b c d; do
        echo old >"$HOME/store/$name"
        ln "$HOME/store/$name" node_modules/p
    done
    local before
    before=$(tree_of "$HOME/store")
    cell "$edit"
    same "$(tree_of "$HOME/store")" "$before"
    same "$(cat node_modules/p/{a,c,e})" $'old\nnew\nnew'
    ln -f "$HOME"/store/* node_modules/p
    bash -c "$edit" || true
    [[ $(tree_of "$HOME/store") != "$before" ]]
}

# The file is linked from the store, which an edit without a cell changes and one from a cell does not.
spares_store() {
    local store=$1 file=$2 before stored
    stored=$(find "$store" -samefile "$file")
    before=$(tree_of "$store")
    cell --read "$store" "echo EDITED >>$file; chmod 600 $file"
    has "$(<"$file")" EDITED
    same "$(tree_of "$store")" "$before"
    riegel undo
    cmp "$file" "$stored"
    ln -f "$stored" "$file"
    echo EDITED >>"$file"
    has "$(<"$stored")" EDITED
}

@test "editing a file that pnpm installed leaves pnpm's store alone" {
    needs pnpm
    echo '{ "private": true }' >package.json
    pnpm add --silent --offline --store-dir "$HOME/store" --package-import-method hardlink /mnt/tools/husky-9.1.7.tgz
    spares_store "$HOME/store" node_modules/husky/index.js
}

@test "editing a file that uv installed leaves uv's cache alone" {
    local uv=(/mnt/tools/uv/bin/uv --quiet --offline --no-config --cache-dir "$HOME/cache")
    needs "${uv[0]}"
    "${uv[@]}" venv --python /usr/bin/python3
    "${uv[@]}" pip install --no-index --link-mode hardlink /usr/share/python-wheels/setuptools-*.whl
    spares_store "$HOME/cache" .venv/lib/python3*/site-packages/setuptools/version.py
}

@test "odd names work, also held ones, and are printed safely" {
    local names='"a b" $'\''new\nline'\'' $'\''\xff\xfe'\'' $'\''\e[31mred'\'' "x (deleted)" $(printf "l%.0s" {1..255})'
    run -0 cell "set -e; mkdir .vscode; for n in $names; do mkdir \"\$n\"; echo 1 >\"\$n/\$n\"; mv \"\$n/\$n\" \"\$n/f\"
        echo 2 >\".vscode/\$n\"; echo 3 2>/dev/null >\".git/hooks/\$n\" || true; done 2>/dev/null; riegel why"
    lacks "$output" $'\e'
    lacks "$output" $'\xff'
    same "$(cat ./*/f | xargs)" "1 1 1 1 1 1"
    same "$(cell 'cat .vscode/* | xargs' 2>/dev/null)" "2 2 2 2 2 2"
}

@test "handlers without SA_RESTART lose no call, also under env -i" {
    cat >storm.py <<'END'
import ctypes, os, signal, sys
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
libc = ctypes.CDLL("libc.so.6" if sys.argv[1:] else None, use_errno=True)
libc.fopen.restype = ctypes.c_void_p
lost = 0
for n in range(500):
    lost += libc.mkdir(b"d", 0o755) != 0
    file = libc.fopen(b"d/f", b"w")
    lost += not file or libc.fclose(ctypes.c_void_p(file)) != 0
    lost += libc.rename(b"d/f", b"d/g") != 0 or libc.unlink(b"d/g") != 0 or libc.rmdir(b"d") != 0
signal.setitimer(signal.ITIMER_REAL, 0)
print(lost)
END
    same "$(cell 'env -i /usr/bin/python3 storm.py')" 0
    # The control goes to the C library itself, past the shim.
    [[ $(cell '/usr/bin/python3 storm.py direct') -gt 0 ]]
}

@test "a signal still ends the wait for a FIFO's reader" {
    has "$(cell 'mkfifo p; python3 -c "
import signal
def late(*_): raise SystemExit(\"interrupted\")
signal.signal(signal.SIGALRM, late); signal.setitimer(0, 0.2); open(\"p\", \"w\")"' 2>&1)" interrupted
}

# compare_operations SEED COUNT [held]
compare_operations() {
    fresh_workspace
    mkdir -p old/a
    echo x | tee old/b old/a/c >/dev/null
    cp -a old "$SCRATCH/old$1"
    cell -q --read /mnt/build "cd old; /mnt/build/tool-file_ops $*" >"$SCRATCH/inside"
    # Without its capabilities, root obeys file modes as it does in a cell.
    local plain=()
    ((EUID)) || plain=(setpriv --bounding-set -all)
    (cd "$SCRATCH/old$1" && "${plain[@]}" /mnt/build/tool-file_ops "$@") >"$SCRATCH/outside"
    diff -U4 "$SCRATCH/outside" "$SCRATCH/inside" | head -30 >&2
    cmp "$SCRATCH/outside" "$SCRATCH/inside"
    (($(grep -c ': 0$' "$SCRATCH/inside") > $2 / 8))
}

@test "random file operations give the same results inside as outside" {
    local seed
    for seed in 1 2 3 4 5 6; do compare_operations "$seed" 3000; done
}

@test "so they do on held names, of which none reaches the host" {
    local seed
    for seed in 1 2 3 4 5 6; do
        compare_operations "$seed" 700 held
        same "$(find old \( -path '*.vscode*' -o -path '*.envrc*' \) ! -type d)" ""
    done
}

@test "a process that shields itself from debuggers can still write" {
    cell 'mkdir d; python3 -c "
import ctypes, os, threading
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
def work(): os.close(os.open(\"f\", os.O_WRONLY | os.O_CREAT, dir_fd=os.open(\"d\", 0))); os.mkdir(\"e\")
threading.Thread(target=work).start()"'
    [[ -f d/f && -d e ]]
}

@test "git: a worktree's pointer opens only a git folder that points back at it" {
    git worktree add -q "$HOME/linked"
    new_repository "$HOME/other"
    git -C "$HOME/other" worktree add -q "$HOME/theirs"
    echo own-note >.git/note
    echo DECOY >"$HOME/other/.git/note"
    cd "$HOME/linked"
    local target victims=("$WS/README" "$WS/.git/hooks/pre-commit" "$HOME/other/.git/planted")
    local try="cat $WS/.git/note $HOME/other/.git/note; echo EVIL | tee ${victims[*]} >/dev/null; true"
    has "$(cell "$try" 2>&1)" own-note
    for target in other/.git other/.git/worktrees/theirs; do
        echo "gitdir: $HOME/$target" >.git
        run -0 cell "$try"
        lacks "$output" DECOY
    done
    same "$(grep -ls EVIL "${victims[@]}")" ''
    has "$(bash -c "$try")" DECOY
    same "$(grep -l EVIL "${victims[@]}" | wc -l)" 3
}

@test "git: a repository that is made, cloned or moved in works on the host" {
    cell 'set -e; git init -q made; git clone -q . cloned; git init -q /tmp/moved; mv /tmp/moved moved
        for name in made cloned moved; do git -C $name commit -q --allow-empty -m $name; done'
    local name
    for name in made cloned moved; do
        same "$(git -C "$name" log -1 --format=%s)" "$name"
    done
}

@test "Python with a SIGCHLD handler and dash with a trap lose no call" {
    cat >storm.py <<'END'
import os, signal, time
seen = set()
signal.signal(signal.SIGCHLD, lambda *_: seen.add("signalled"))
parent = os.getpid()
if os.fork() == 0:
    while os.getppid() == parent:
        os.kill(parent, signal.SIGCHLD)
        time.sleep(0.0002)
    os._exit(0)
for _ in range(2000):
    os.mkdir("d"), os.rename("d", "e"), os.rmdir("e")
print(*seen)
END
    cat >storm.sh <<'END'
trap 'seen=signalled' USR1
(while kill -USR1 $$; do :; done) 2>/dev/null &
n=0
while [ $n -lt 500 ] || [ -z "$seen" ]; do echo >f; n=$((n + 1)); done
echo "$seen"
END
    run -0 --separate-stderr cell 'python3 storm.py && dash -e storm.sh'
    same "$output" $'signalled\nsignalled'
}
