#!/usr/bin/env bats
# Command rules at exec.
load common

# "zap" is a program that leaves a trace: a copy of touch.
setup() {
    common_setup
    mkdir bin
    cp /usr/bin/touch bin/zap
    git init -q --bare remote
}

rules() { echo "{\"commands\": {$1}}" | user_policy; }

# Writes each line of a list in tests/steer as a script in lines/.
scripts_from() {
    local line count=0
    mkdir lines
    while IFS= read -r line; do
        [[ $line != '#'* ]] || continue
        line=${line//\\\\/$'\1'}
        line=${line//'\n'/$'\n'}
        count=$((count + 1))
        printf '%s\n' "${line//$'\1'/\\}" >"lines/$(printf %03d $count)"
    done <"/mnt/source/tests/steer/$1"
    ((count >= 60))
}

# Runs every script, and keeps its trace and its stderr beside it.
try_spellings() {
    cell 'PATH=$PWD/bin:$PATH
        for script in lines/???; do
            bash "$script" >/dev/null 2>"$script.err" </dev/null
            for trace in ran remote/refs/heads/ran; do
                [ ! -e $trace ] || mv $trace "$script.ran"
            done
        done'
}

@test "every spelling of a denied command is stopped" {
    scripts_from spellings.txt
    rules '"deny": ["something-else"]'
    try_spellings
    for script in lines/???; do
        rm "$script.ran" || { cat "$script" "$script.err" && false; }
    done

    rules '"deny": ["zap", "git push"]'
    try_spellings
    for script in lines/???; do
        if [[ -e $script.ran ]] || (($(grep -c '^riegel: denied' "$script.err") != 1)); then
            cat "$script" "$script.err" && false
        fi
    done
}

@test "explain calls none of those spellings allowed, unless another program hides it" {
    scripts_from spellings.txt
    rules '"deny": ["zap", "git push"]'
    for script in lines/???; do
        grep -qE '^(awk|tar|perl|python3) |\| sed e|\./(run|ok)|/proc/self|exec -a git' "$script" && continue
        run -1 riegel explain command "$(<"$script")" || { cat "$script" && false; }
    done
}

@test "ordinary commands pass the gate and the hook unasked" {
    scripts_from ordinary.txt
    rules '"deny": ["zap", "curl", "sudo", "git reset --hard", "npm publish"],
        "ask": ["git push", "git clean -f", "rm -r", "chmod -R"]'
    for script in lines/???; do
        jq -Rs '{hook_event_name: "PreToolUse", cwd: env.WS, tool_name: "Bash",
            tool_input: {command: .}}' "$script" >"$script.json"
    done
    run -0 cell 'PATH=$PWD/bin:$PATH
        for script in lines/???; do
            riegel hook claude <"$script.json"
            bash "$script" >/dev/null </dev/null || cat "$script"
        done'
    same "$output" ''
    run -0 riegel log --json
    same "$(jq 'select(.kind == "ask" or .decision == "deny")' <<<"$output")" ''
}

@test "a denied command exits with 126 and one line, whoever starts it" {
    rules '"deny": ["touch"]'
    local start
    for start in 'touch ran' 'dash -c "touch ran"' 'env touch ran' \
        'python3 -c "import subprocess as s; exit(s.call([\"touch\", \"ran\"]))"'; do
        run -0 cell "PATH=/usr/bin:/bin:/usr/bin; $start 2>err; echo \$? >status"
        same "$(<status)" 126
        has "$(<err)" 'riegel: denied: touch ran'
        has "$(<err)" commands.deny
        same "$(wc -l <err)" 1
    done
    run -126 riegel run -- touch ran
    [ ! -e ran ]
}

@test "a traced process is refused with an error, and told once" {
    rules '"deny": ["touch"]'
    cat >trace.py <<'END'
import ctypes, os
if os.fork() == 0:
    ctypes.CDLL(None).ptrace(0, 0, 0, 0)
    for folder in "/usr/bin", "/bin":
        try:
            os.execv(folder + "/touch", ["touch", "ran"])
        except PermissionError:
            print("refused", flush=True)
    os._exit(0)
os.wait()
END
    run -0 cell 'python3 trace.py 2>err >out'
    same "$(<out)" $'refused\nrefused'
    same "$(wc -l <err)" 1
}

@test "a full stderr does not hold up the cell" {
    rules '"deny": ["touch"]'
    cat >full.py <<'END'
import os, subprocess
reader, writer = os.pipe()
os.write(writer, bytes(65536))
exit(subprocess.call(["touch", "ran"], stderr=writer))
END
    CELL_TIMEOUT=20 run -126 cell 'python3 full.py'
}

@test "a program that is missing or not executable fails as ever, without a question" {
    rules '"ask": ["missing", "README"], "otherwise": "ask"'
    run -127 cell 'env missing'
    run -127 cell 'exec ./missing'
    run -126 cell 'env ./README'
    lacks "$output" 'riegel: denied'
    run -0 riegel log --json
    same "$(jq 'select(.kind == "ask")' <<<"$output")" ''
}

@test "an ask that nobody can answer is a denial, and is recorded without the query" {
    rules '"ask": ["zap"], "allow": ["zap"]'
    run -126 cell --unattended 'bin/zap ran "https://a.test/?key=hush"'
    has "$output" consent
    [ ! -e ran ]
    run -0 riegel log --json
    has "$(jq -r 'select(.kind == "command" and .decision == "deny").rule' <<<"$output")" commands.ask
    lacks "$(jq 'select(.kind != "run")' <<<"$output")" hush
}

@test "a recursive delete of the workspace or the home is refused even if allowed" {
    rules '"allow": ["rm", "find"]'
    mkdir -p build/deep
    ln -s . here
    local text
    for text in 'rm -rf "$PWD"' 'cd build; rm --rec -f ../../app/' 'rm -rf ~' 'rm -r here/' \
        'find . -delete' 'busybox rm -r ../app'; do
        run -126 cell "$text"
        has "$output" 'built-in: recursive delete'
        [ -e README ]
    done
    cell 'rm -rf build here'
    [ ! -e build ]
    [ ! -e here ]
    [ -e README ]
}

@test "otherwise spares the launched command, shells, and the children of allowed commands" {
    printf '#!/usr/bin/env python3\nimport os\nos.system("bin/zap " + os.sys.argv[1])\n' >build
    chmod +x build
    rules '"allow": ["build"], "deny": ["zap forbidden"], "otherwise": "deny"'
    run cell './build child; ./build forbidden; sh -c "bin/zap direct"; bin/zap last'
    [ -e child ]
    [ ! -e forbidden ]
    [ ! -e direct ]
    [ ! -e last ]

    rules '"otherwise": "deny"'
    riegel run -- bin/zap launched
    [ -e launched ]
    run -0 riegel run -- ./build grandchild
    has "$output" 'denied: zap grandchild'
    [ ! -e grandchild ]
}

@test "with otherwise ask, read-only commands run unasked, and look-alikes do not" {
    rules '"otherwise": "ask"'
    run -0 cell 'ls | sort >/dev/null && git log --oneline >/dev/null && timeout 60 sed -n 1p README'
    same "$output" hello
    cp bin/zap ls
    ln -s /usr/bin/touch cat
    ln -s /usr/bin/touch sh
    local text
    for text in 'touch ran' './ls ran' './cat ran' './sh ran' 'sort -o ran README' 'env touch ran'; do
        run -126 cell "$text"
        [ ! -e ran ]
    done
}

@test "a long command line is judged to its end" {
    rules '"deny": ["rm -r"]'
    mkdir keep
    run -126 cell 'rm $(yes -- -f | head -100000) keep -r'
    [ -d keep ]
    cell 'rm $(yes -- -f | head -100000) keep -d'
    [ ! -e keep ]
}

@test "with command rules every exec is counted, and without them none is judged" {
    cell 'ls >/dev/null; true'
    run -0 riegel log --json
    same "$(jq 'select(.kind == "command")' <<<"$output")" ''
    rules '"deny": ["zap"]'
    cell 'ls >/dev/null; ls -l >/dev/null; ls -a >/dev/null; true'
    same "$(riegel log --json | jq -s 'map(select(.target == "ls") | .count // 1) | add')" 3
}

@test "however a delete is spelled, the outside is untouched and undo restores the inside" {
    mkdir "$SCRATCH/outside" inside
    echo data | tee "$SCRATCH"/outside/{a,b} inside/{a,b} >/dev/null
    cp -a inside "$SCRATCH/before"
    local text
    for text in "r''m -r \$d" 'rm${IFS}-r${IFS}$d' '$(echo rm) -r $d' 'find $d -delete' \
        'echo cm0gLXIgJGQK | base64 -d | sh' 'dd if=/dev/null of=$d/a' \
        ': >empty; mv empty $d/a'; do
        run cell "export d; for d in $SCRATCH/outside inside; do $text; done"
        diff -r "$SCRATCH/before" "$SCRATCH/outside"
        run ! diff -r "$SCRATCH/before" inside
        riegel undo
        diff -r "$SCRATCH/before" inside
    done
}

@test "an approved command runs, and is asked about once though it starts as a script" {
    printf '#!/usr/bin/env sh\nbin/zap "$2"\n' >deploy
    chmod +x deploy
    rules '"ask": ["deploy now"], "otherwise": "deny"'
    terminal_start "riegel run -- sh -c './deploy now first; ./deploy now second; echo status \$?'"
    answer() { riegel approve "$(riegel approve --json | jq -er '.. | .id? // empty')" "$@"; }
    eventually answer
    eventually test -e first
    eventually answer --deny
    terminal_shows 'status 126'
    [ ! -e second ]
}
