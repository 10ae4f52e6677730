#!/usr/bin/env bats
# once
# runs, show, log, diff, gc, and the closing summary.

load common
load changes/helpers

@test "runs lists this workspace's runs, and --all everyone's" {
    new_repository ../other
    run -3 cell --name night 'git switch -qc topic; seq 3 >>README; echo {} >.mcp.json; git add -A
                             git commit -qm x; touch .git/hooks/pre-push; exit 3'
    cell -C ../other true
    same "$(riegel runs --json | jq length) $(riegel runs --all --json | jq length)" '1 2'
    [[ $(riegel runs --all) =~ night.*~/app\ +topic\ +exit\ 3\ +1\ +\+3\ -0\ +1\ held\ +1\ commit\ +1\  ]]
}

@test "a run is found by its id, the start of that, or its name" {
    cell --name 'the one' true
    id=$(latest)
    cell true
    for word in "$id" "${id:0:8}" 'the one'; do same "$(field .id "$word")" "$id"; done
    run -2 riegel show nope
    has "$output" "there is no run 'nope'"
    run -125 cell --name $'bad\e[0m' 'touch started'
    [[ ! -e started ]]
}

@test "off a terminal a run speaks only of what was denied, held or staged" {
    same "$(cell 'touch new' 2>&1)" ''
    has "$(cell 'touch .git/hooks/pre-push' 2>&1)" 'riegel: denied 1 time'
    has "$(cell --mode staged 'touch other' 2>&1)" 'riegel apply'
    same "$(cell -q 'echo {} >.mcp.json' 2>&1)" ''
}

@test "on a terminal the summary names build scripts, remotes and the next command" {
    skip_first_question
    terminal_start "riegel run -- sh -c 'echo all: >Makefile; git remote add up https://me:pw@git.test/a'"
    terminal_shows '[exit 0]'
    terminal_has '1 file changed (+1 -0)'
    terminal_has 'build scripts edited: Makefile'
    terminal_has 'remote.up.url = https://git.test/a'
    terminal_has "riegel undo $(latest)"
}

@test "diff is a patch that git can apply, with ignored folders and commits as one line each" {
    seq 20 >numbers && echo gone >gone && echo same >old && echo node_modules >.gitignore && commit_all
    git clone -q . ../copy
    cell 'sed -i 7s/7/seven/ numbers; rm gone; printf new >new; mv old renamed; chmod +x README
          mkdir -p node_modules/a; touch node_modules/a/{1,2}; git add -A; git commit -qm "the work"'
    riegel diff >"$SCRATCH/patch"
    git -C ../copy apply "$SCRATCH/patch"
    diff -r -x .git -x node_modules . ../copy
    same "$(grep -c node_modules "$SCRATCH/patch") $(grep -c '^commit .* the work$' "$SCRATCH/patch")" '1 1'
    has "$(riegel diff --stat -- node_modules)" 'node_modules/a/2'
    same "$(riegel diff --json -- numbers | jq -c '.changes | map([.path, .status, .lines_added])')" '[["numbers","modified",1]]'
}

@test "diff treats a change of kind, a binary file and core.excludesFile as git does" {
    ln -s README link && echo text >file && commit_all
    git clone -q . ../copy
    echo out >~/ignored && git config --global core.excludesFile ~/ignored
    cell 'rm link file; printf README >link; ln -s README file; mkdir out; touch out/{1,2}; printf "\\0" >binary'
    riegel diff -- link file | git -C ../copy apply
    [[ ! -L ../copy/link && $(<../copy/link) == README && $(readlink ../copy/file) == README ]]
    riegel diff -- binary >"$SCRATCH/patch"
    run -1 git -C ../copy apply "$SCRATCH/patch"
    has "$(riegel diff --stat)" 'out/ (ignored; 2 added'
}

@test "diff shows a run's own changes after later runs and an undo" {
    cell --name first 'echo one >>README'
    cell 'echo two >>README'
    cell true
    has "$(riegel diff)" '+two'
    riegel undo
    run -0 riegel diff first
    has "$output" '+one'
    lacks "$output" two
}

@test "diff uses the pager on a terminal" {
    cell 'echo more >>README'
    terminal_start "PAGER='sed s/^/paged:/' riegel diff"
    terminal_shows 'paged:+more'
}

@test "odd names and contents work, and never reach the terminal raw" {
    remember
    cell -q $'for name in "a b" "line\nbreak" "bad\xff" "esc\e]0;x\a" -- ":(top)"; do
                 mkdir "./$name"; printf "\e[2J\xff\r!\n" >"./$name/$name"; echo >"./$name/.mcp.json"; touch ".git/hooks/$name"
              done; git add -A; git commit -qm "\e[31m"'
    for command in diff 'diff --stat' show runs log 'apply --dry-run' 'undo --dry-run'; do
        # shellcheck disable=SC2086
        riegel $command >"$SCRATCH/text"
        # shellcheck disable=SC2086
        riegel $command --json | jq -r '.. | strings' >>"$SCRATCH/text"
        iconv -f utf-8 -t utf-8 "$SCRATCH/text" >/dev/null
        run -1 grep -a $'[\e\a\r]' "$SCRATCH/text"
    done
    has "$(riegel diff --stat)" 'line\nbreak/line\nbreak'
    riegel undo >/dev/null
    same "$(ls)" README
}

@test "log lists events, counts repeats and filters denials" {
    cell -q 'for i in $(seq 500); do echo >.git/hooks/pre-push; done 2>/dev/null; true'
    riegel log --json | jq -se 'all(has("seq") and has("time") and has("kind") and has("target")
        and has("decision") and has("rule") and has("prev")) and length < 50'
    same "$(riegel log --denied --json | jq -s 'map(.count) | add')" 500
    same "$(riegel log --json | sed -n 2p | jq -r .prev)" "$(riegel log --json | head -1 | tr -d '\n' | sha256sum | cut -c-64)"
}

@test "log --follow prints events as they come, and ends with the run" {
    pause_between 'touch .git/hooks/early || true' 'touch .git/hooks/late || true'
    start riegel log --follow >"$SCRATCH/log"
    follower=$!
    eventually grep -q hooks/early "$SCRATCH/log"
    resume
    wait "$follower"
    grep -q hooks/late "$SCRATCH/log"
}

@test "log --check finds an edited, removed, added or reordered line" {
    cell -q 'touch .git/hooks/{a,b,c} || true'
    log=$(record_of "$(latest)")/events.jsonl
    cp "$log" "$SCRATCH/good"
    riegel log --check
    # shellcheck disable=SC2016
    for edit in '3s/deny/allow/' '1s/start/x/' '$s/exit 0/exit 1/' 1d 3d '$d' '2{h;d};3G' 2p '$p' d; do
        sed "$edit" "$SCRATCH/good" >"$log"
        run -1 riegel log --check
        has "$output" broken
    done
    cp "$SCRATCH/good" "$log"
    sed -i s/live/direct/ "${log%/*}/policy.json"
    run -1 riegel log --check
}

@test "log reads many events in bounded memory" {
    cell true
    log=$(record_of "$(latest)")/events.jsonl
    line=$(head -1 "$log")
    yes "$line" | head -200000 >"$log"
    same "$(ulimit -d 8000 && riegel log --json | wc -l)" 200000
    same "$(ulimit -d 8000 && riegel log | wc -l)" 200000
}

@test "the summary names a limit that was hit, then and later" {
    skip_first_question
    terminal_start "riegel run --timeout 1s -- sleep 60"
    terminal_shows '[exit 124]'
    terminal_has "limit hit: $(field .limit)"
    has "$(riegel show)" 'limit hit: '
    has "$(field .limit)" time
    [[ $(riegel runs) =~ \ limit\  ]]
}

names() { riegel runs --all --json | jq -r 'map(.name) | sort | join(" ")'; }

@test "gc prunes by age, but never what is held, staged or running" {
    cell --name plain 'touch a'
    cell -q --name holds 'echo {} >.mcp.json'
    cell -q --name stages --mode staged 'touch b'
    pause_between true true --name running
    riegel gc
    same "$(names)" 'holds plain running stages'
    sleep 1.1
    user_policy <<<'{"record": {"keep": "1s"}}'
    riegel gc
    same "$(names)" 'holds running stages'
    riegel apply
    [[ -e b && -e .mcp.json ]]
    resume
}

@test "a run prunes the oldest records beyond the size limit, and never the latest change" {
    user_policy <<<'{"record": {"max_size": "5M"}}'
    for name in a b c; do head -c 2M /dev/urandom >$name; done
    head -c 8M /dev/urandom >d
    for name in a b c; do cell --name $name "rm $name"; done
    same "$(names)" 'b c'
    cell --name d 'rm d'
    same "$(names)" d
    riegel undo
    [[ -s d ]]
}

@test "a flag's record.keep leaves other workspaces' records alone" {
    new_repository ../other
    cell -C ../other --name theirs true
    cell --name old true
    sleep 1.1
    cell --name new --set record.keep=1s true
    same "$(names)" 'new theirs'
}

@test "gc, doctor and mcp obey their own --policy and --set" {
    echo '{ "record": { "keep": "1s" }, "tools": { "deny": ["notes/*"] } }' >~/extra.json
    cell --name old true
    sleep 1.1
    has "$(riegel gc --dry-run)" ' 0 records'
    has "$(riegel gc --dry-run --policy ~/extra.json)" ' 1 record '
    riegel gc --set record.keep=1s
    same "$(names)" ''
    echo '{"id": 1, "result": {"tools": [{"name": "read"}]}}' >list
    listed() { riegel mcp "$@" notes -- cat list </dev/null | jq '.result.tools | length'; }
    same "$(listed) $(listed --policy ~/extra.json)" '1 0'
    run -1 riegel doctor --policy ~/missing.json
    has "$output" missing.json
}

@test "the summary and show name a new commit that touches a protected name" {
    cell 'git commit -qm plain --allow-empty'
    lacks "$(riegel show)" 'touch protected names'
    run -0 cell --name night 'echo {} >.mcp.json; echo all: >Makefile; git add -A; git commit -qm x'
    line="new commits that touch protected names: $(git rev-parse HEAD | cut -c-10) (.mcp.json)"
    has "$output" "$line"
    run -0 riegel show night
    for part in "$line" "$WS" 'exit 0' 'not yet on the host: .mcp.json' 'build scripts edited: Makefile'; do
        has "$output" "$part"
    done
}

@test "a run prunes nothing that is held or staged, however large" {
    for name in a b c; do head -c 2M /dev/urandom >$name; done
    cell -q --name holds 'rm a; echo {} >.mcp.json'
    cell -q --name stages --mode staged 'head -c 2M /dev/urandom >large'
    cell -q --name plain 'rm b'
    user_policy <<<'{"record": {"max_size": "1M"}}'
    cell -q --name last 'rm c'
    same "$(names)" 'holds last stages'
    riegel apply
    [[ -s large && -s .mcp.json ]]
}
