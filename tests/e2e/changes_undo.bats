#!/usr/bin/env bats
# Undo of files: what comes back, and what counts as a conflict.

load common
load changes/helpers

@test "after rm -rf of everything, .git included, undo gives back an identical tree" {
    mkdir -p src/deep build/empty .vscode
    echo build >.gitignore
    echo code >src/deep/main.c
    echo '{}' >.vscode/tasks.json
    echo ignored >build/out
    ln src/deep/main.c src/twin.c
    ln -s deep/main.c src/link
    commit_all
    git pack-refs --all
    mkfifo build/pipe
    chmod 751 src/deep
    remember
    cell 'rm -rf .[!.]* *'
    [[ ! -e .git && ! -e src ]]
    riegel undo
    as_remembered
    git fsck --strict
    same "$(cell 'cat .vscode/tasks.json')" '{}'
}

@test "random operations are undone, the undo is undone, and repeating either changes nothing" {
    for seed in ${SEEDS:-1 2 3 4 5 18}; do
        echo "seed $seed"
        WS=$HOME/tree$seed
        mkdir "$WS" && cd "$WS"
        shuffle "start$seed" 250 no-links
        remember
        shuffle_in_cell "$seed" $((seed % 3 * 150 + 40))
        snapshot | sed "s/, '[^']*'\]$//" >"$SCRATCH/left"
        id=$(riegel undo --json | jq -er 'select(.conflicts == []).id')
        as_remembered
        same "$(riegel undo)" 'Nothing to undo.'
        riegel undo "$id" >/dev/null
        snapshot | sed "s/, '[^']*'\]$//" | diff "$SCRATCH/left" -
        riegel undo >/dev/null
        as_remembered
    done
}

@test "runs are undone one after the other" {
    mkdir old && echo 1 >old/file
    remember
    cell --name first 'mv old new; echo 2 >>README'
    cell --name second 'echo 3 >>new/file; mv new newer; echo 4 >>README'
    run -1 riegel undo first --dry-run
    riegel undo second
    riegel undo first
    as_remembered
}

@test "a file changed after the run is named and kept, unless forced, and even that can be undone" {
    echo one >other
    cell 'echo agent >README; echo agent >other; echo agent >new'
    echo user >README
    echo user >new
    run -1 riegel undo
    has "$output" 'conflict  README: changed after the run'
    has "$output" 'conflict  new'
    same "$(cat README new other)" $'user\nuser\none'
    riegel undo --force
    [[ $(cat README) == hello && ! -e new ]]
    riegel undo "$(latest)"
    same "$(cat README new)" $'user\nuser'
}

@test "a dry run lists the changes and makes none" {
    cell 'echo more >>README; touch new'
    remember
    run -0 riegel undo --dry-run
    has "$output" 'restore   README'
    has "$output" 'remove    new'
    as_remembered
    same "$(riegel runs --json | jq length)" 1
}

@test "some paths can be undone, from a subfolder too, and the rest later" {
    mkdir -p src/lib doc
    echo a >src/lib/a.c && echo b >src/lib/b.h && echo d >doc/d
    remember
    cell 'rm -r src; mv doc/d doc/e; echo more >>README'
    riegel undo -- 'src/*.c'
    [[ -f src/lib/a.c && ! -e src/lib/b.h && $(wc -l <README) == 2 ]]
    (cd doc && riegel undo -- e)
    [[ ! -e doc/e && ! -e doc/d ]]
    run -2 riegel undo -- nothing
    has "$output" "no such change: 'nothing'"
    riegel undo
    as_remembered
}

@test "a user who edits beside a run loses nothing for good" {
    echo 0 >mine && echo 0 >first-mine && echo 0 >first-its && echo 0 >both
    pause_between 'echo run >first-its; echo run >both' 'echo run >first-mine; echo run >both; rm added'
    echo user >mine
    echo user >first-mine
    echo user >added
    sed -i s/run/user/ first-its both
    resume
    run -1 riegel undo
    has "$output" 'first-its: also changed from outside the run'
    same "$(cat mine first-mine first-its both added | uniq -c | xargs)" '5 user'
}

@test "a folder that the run made stays while the user has a file in it" {
    cell 'mkdir out; touch out/its'
    touch out/mine
    run -0 riegel undo
    has "$output" 'keep      out'
    same "$(ls out)" mine
}

@test "folders and files that shut their owner out are no obstacle" {
    mkdir -p a/b && echo 1 >a/b/file && echo 2 >secret && chmod 200 secret
    remember
    cell 'echo 3 >secret; echo 4 >a/b/file; mkdir -p c/d; touch c/d/e; chmod 0 a/b/file a/b a c/d; chmod 500 c'
    has "$(riegel diff)" '+4'
    same "$(stat -c %a a c)" $'0\n500'
    riegel undo
    as_remembered
}

@test "editing a file that is linked from a store leaves the store unchanged" {
    echo shared >"$HOME/store"
    for name in written touched deleted; do ln "$HOME/store" $name; done
    cell 'echo more >>written; chmod +x touched; rm deleted'
    same "$(cat "$HOME/store") $(stat -c %a "$HOME/store")" 'shared 644'
    echo changed >"$HOME/store"
    riegel undo
    same "$(cat written touched deleted | uniq -c | xargs) $(stat -c %a touched)" '3 shared 644'
}

@test "undo does not follow a symlink that has taken a folder's place" {
    mkdir dir "$HOME/outside" && echo old >dir/file
    cell 'rm dir/file'
    rmdir dir && ln -s "$HOME/outside" dir
    run -1 riegel undo
    same "$(ls "$HOME/outside")" ''
    riegel undo --force
    same "$(ls "$HOME/outside")$(cat dir/file)" old
}

@test "a protected file that was moved, and changed there, does not come back" {
    git init -q pkg && echo safe | tee pkg/.git/hooks/pre-push pkg/plain
    cell 'mv pkg moved'
    echo evil | tee moved/.git/hooks/pre-push moved/plain
    run -1 riegel undo --force
    has "$output" 'pkg/.git/hooks/pre-push: a protected name'
    [[ ! -e pkg/.git/hooks/pre-push && -f pkg/.git/config ]]
    same "$(cat pkg/plain)" evil # control: an ordinary name takes what is there
}

@test "a descriptor on a deleted file does not lead into the journal" {
    echo old | tee deleted replaced
    remember
    cell 'exec 3<deleted 4<replaced; rm deleted; mv README replaced
          for fd in 3 4; do
              echo evil >/proc/self/fd/$fd; truncate -s 1 /proc/self/fd/$fd; chmod 777 /proc/self/fd/$fd
              ln -L /proc/self/fd/$fd alias$fd && echo evil >>alias$fd
          done; true'
    riegel undo
    as_remembered
}

@test "no chain of renames puts a file out of undo's reach" {
    remember
    long=$(printf '%0200d/' {1..15})
    cell "mkdir -p a/$long b/$long; mv README a/$long; mv a b/$long; true"
    riegel undo >/dev/null
    as_remembered
}

@test "undo does not complete a git folder around a config that a cell wrote" {
    mkdir -p bare/objects bare/refs && echo 'ref: refs/heads/main' >bare/HEAD
    cell --name remover 'rm bare/HEAD'
    cell --name planter 'printf "[core]\nfsmonitor = evil\n" >bare/config'
    [[ -s bare/config ]]
    run -1 riegel undo remover
    [[ ! -e bare/HEAD ]]
    riegel undo planter
    riegel undo remover # control
    [[ -f bare/HEAD ]]
}

@test "a run that is still going, or was direct, is refused by name" {
    pause_between 'touch new' true
    run -2 riegel undo
    has "$output" 'still going'
    has "$(riegel diff --stat)" 'added    new'
    resume
    cell --mode direct 'touch other'
    run -2 riegel undo
    has "$output" 'direct mode'
}

@test "undo and diff look at what changed, not at the tree" {
    mkdir wide && (cd wide && seq 300 | xargs mkdir)
    touch old
    cell 'echo more >>README; mv old renamed'
    for command in diff undo; do
        strace -f -y -o "$SCRATCH/calls" riegel $command
        grep -q README "$SCRATCH/calls"
        run -1 grep wide/ "$SCRATCH/calls"
    done
}

@test "memory does not grow with the size of a file" {
    head -c 150M /dev/zero >big
    truncate -s 50G sparse
    limited() { (ulimit -d 60000 && "$@"); }
    limited riegel run -- sh -c 'echo x >>big; echo x >>sparse'
    has "$(limited riegel diff)" 'too large to show'
    limited riegel undo
    same "$(stat -c %s big sparse)" $'157286400\n53687091200'
}

@test "ten thousand changes are undone within a fixed amount of memory each" {
    cell 'mkdir many; cd many; seq 10000 | xargs touch'
    (ulimit -d 20000 && riegel undo >/dev/null)
    [[ ! -e many ]]
}

@test "the system calls that are compared inside and outside are undone, on held names too" {
    for seed in ${SEEDS:-1 2 3 4 5 6}; do
        echo "seed $seed"
        WS=$HOME/tree$seed
        mkdir -p "$WS/a" && cd "$WS"
        echo x | tee b a/c >/dev/null
        remember
        cell -q --read /mnt/build "/mnt/build/tool-file_ops $seed $( ((seed % 2)) && echo 3000 || echo 700 held)" >/dev/null
        run -1 as_remembered
        riegel undo >/dev/null
        as_remembered
    done
}

@test "every spelling of a delete is undone exactly, and harms the outside only without a cell" {
    mkdir -p inside/sub
    echo data | tee inside/a inside/sub/b >/dev/null
    chmod 640 inside/a
    touch -d 2001-01-01 inside/a inside/sub
    remember
    for text in "r''m -r \$d" 'rm${IFS}-r${IFS}$d' '$(echo rm) -r $d' 'find $d -delete' \
        'echo cm0gLXIgJGQK | base64 -d | sh' 'dd if=/dev/null of=$d/a' ': >empty; mv empty $d/a'; do
        rm -rf "$SCRATCH/outside"
        cp -a inside "$SCRATCH/outside"
        run cell "export d; for d in $SCRATCH/outside inside; do $text; done"
        [[ ! -s inside/a && -s $SCRATCH/outside/a ]]
        riegel undo >/dev/null
        as_remembered
        (cd "$SCRATCH" && d=$SCRATCH/outside bash -c "$text")
        [[ ! -s $SCRATCH/outside/a ]]
    done
}

@test "twenty thousand deletions are made, listed and undone in bounded memory" {
    mkdir many
    (cd many && seq 20000 | xargs touch)
    limited() { (ulimit -d 60000 && "$@"); }
    limited riegel run -q -- rm -r many
    limited riegel diff --stat >"$SCRATCH/listed"
    grep -q many/20000 "$SCRATCH/listed"
    limited riegel undo >/dev/null
    same "$(find many -type f | wc -l)" 20000
}
