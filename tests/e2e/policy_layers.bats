# The user's, the project's and further policy files, flags, and the commands that show and edit them.
# once
load common

project_policy() { mkdir -p .riegel && cat >.riegel/policy.json; }
decision() { riegel explain --json "$@" 2>/dev/null | jq -r .decision; }
shown() { riegel policy show --json "${@:2}" 2>/dev/null | jq -c ".policy | $1"; }

@test "an unusable policy runs nothing, and names the file and line" {
    riegel run -- touch control
    [ -e control ]
    echo '{ "files": { "hide": [' >"$HOME/short.json"
    printf '{\n  "netwrok": {}\n}' >"$HOME/typo.json"
    : >"$HOME/empty.json"
    mkdir "$HOME/folder.json"
    truncate -s 1G "$HOME/large.json"
    for name in missing short empty folder large typo; do
        run -125 riegel run --policy "$HOME/$name.json" -- touch started
        has "$output" "$HOME/$name.json"
        run -1 riegel policy check --policy "$HOME/$name.json"
    done
    has "$output" "typo.json:2:3: unknown key 'netwrok'; did you mean 'network'?"
    mkdir -p "$HOME/.config/riegel"
    ln -s nowhere "$HOME/.config/riegel/policy.json"
    run -125 riegel run -- touch started
    [ ! -e started ]
}

@test "what is mistyped, or does not fit the tier, is refused by name" {
    run -125 riegel run --tier mv -- touch started
    has "$output" "'vm'"
    run -125 riegel run --image debian -- touch started
    has "$output" "the native tier takes no image"
    run -125 riegel run --preset nmp -- touch started
    has "$output" "did you mean 'npm'"
    run -125 riegel run --set limits.memroy=1G -- touch started
    has "$output" "did you mean 'limits.memory'"
    [ ! -e started ]
}

@test "lists add up, the later single value wins, and origins are shown" {
    user_policy <<<'{ "network": { "allow": ["a.test"] }, "limits": { "memory": "1G", "cpus": 1 } }'
    printf '{\n"network": { "deny": ["b.test"] }, "limits": { "memory": "2G", "cpus": 2 } }' >"$HOME/more.json"
    options=(--set limits.cpus=3 --net b.test --env A=b=c --policy ../more.json)
    same "$(shown '[.network.allow, .limits.memory, .limits.cpus, .env.set]' "${options[@]}")" \
        '[["a.test","b.test"],"2G",3,{"A":"b=c"}]'
    run -1 riegel explain "${options[@]}" net https://b.test/
    has "${lines[0]}" "deny "
    has "$output" "more.json:2"
    run -0 riegel policy check "${options[@]}"
    has "$output" "'network.allow b.test' is overruled by 'network.deny b.test'"
}

@test "a file from Windows means the same as a clean one" {
    echo '{"network": {"allow": ["a.test"]}}' >"$HOME/clean.json"
    printf '{\r\n// note\r\n"network": {"allow": ["A.test.",],},\r\n}' | iconv -t UTF-16 >"$HOME/windows.json"
    same "$(riegel policy show --json --policy "$HOME/windows.json" | jq .hash)" \
        "$(riegel policy show --json --policy "$HOME/clean.json" | jq .hash)"
}

@test "a project's file only tightens until it is trusted, in all worktrees, until it changes" {
    project_policy <<<'{ "network": { "allow": ["a.test"], "deny": ["b.test"] }, "presets": ["npm"],
        "workspace": { "mode": "direct", "delete": "deny" }, "limits": { "processes": 100 } }'
    run -0 --separate-stderr riegel policy show
    same "$(grep -c "not trusted" <<<"$stderr")" 1
    same "$(shown '[.network.allow, .network.deny, .workspace, .limits.processes]')" \
        '[null,["b.test"],{"mode":"live","delete":"deny"},100]'
    git add -A && git commit -qm policy && git worktree add -q ../tree

    run -0 riegel policy trust
    has "$output" a.test
    same "$(decision net a.test)" allow
    same "$(decision -C ../tree net a.test)" allow
    cp -r . ../copy
    same "$(decision -C ../copy net a.test)" ask
    echo >>.riegel/policy.json
    same "$(decision net a.test)" ask
}

@test "a cell can neither trust a project's file nor change a policy file in the workspace" {
    echo '{}' >ci.json
    project_policy <<<'{ "files": { "read": ["~"] } }'
    cell 'echo "{ }" >ci.json'
    same "$(cat ci.json)" '{ }'
    run ! cell --policy ci.json 'echo wide >ci.json'
    run ! cell 'echo wide >ci.json || mv ci.json gone || riegel policy trust'
    same "$(cat ci.json)" '{ }'
    same "$(shown .files)" null

    mkdir ../elsewhere && echo '{}' >../elsewhere/team.json
    cell --policy ../elsewhere/team.json true
    run ! cell -C ../elsewhere 'touch a && echo wide >team.json'
    run ! cell --write ../elsewhere 'touch ../elsewhere/b && echo wide >../elsewhere/team.json'
    same "$(cd ../elsewhere && echo * && cat team.json)" $'a b team.json\n{}'
}

@test "a grant that does not exist is named, and the other rules hold" {
    echo the-content >"$HOME/marker"
    mkdir -p "$HOME/data" sub && cd sub
    run ! cell --read nowhere --read ../../data "cat $HOME/marker"
    has "$output" "skipping '$WS/sub/nowhere'"
    same "$(cell --read ../../marker "cat $HOME/marker")" the-content
}

@test "add and remove keep comments, links and modes, and never save a broken policy" {
    mkdir -p "$HOME/.config/riegel"
    printf '// mine\n{\n  "presets": [] // none\n}\n' >"$HOME/dotfile.json"
    chmod 640 "$HOME/dotfile.json"
    ln -s "$HOME/dotfile.json" "$HOME/.config/riegel/policy.json"
    riegel policy add network.allow '{"host": "a.test", "methods": "read"}'
    riegel policy add commands.ask 'git push'
    same "$(decision net a.test) $(decision net POST a.test) $(decision command 'git push')" "allow ask ask"
    before=$(cat "$HOME/dotfile.json")
    run -2 riegel policy add network.allow 'not a host'
    run -2 riegel policy add presets nmp
    run -2 riegel policy add lock network
    run -1 riegel policy remove network.allow b.test
    same "$(cat "$HOME/dotfile.json")" "$before"
    riegel policy remove network.allow a.test
    same "$(decision net a.test)" ask
    same "$(grep -c // "$HOME/dotfile.json") $(stat -c %a "$HOME/dotfile.json")" "2 640"
    [ -L "$HOME/.config/riegel/policy.json" ]
}

@test "edits at the same time lose nothing" {
    seq 20 | xargs -P 20 -I N riegel policy add network.allow hN.test >/dev/null
    same "$(shown '.network.allow | length')" 20
}

@test "check warns of a credential that no rule lets out" {
    user_policy <<<'{ "credentials": { "KEY": { "from": { "env": "KEY" }, "hosts": ["a.test"] } } }'
    run -0 riegel policy check --json
    has "$(jq -r '.warnings[0]' <<<"$output")" "no host that is reachable"
    same "$(riegel policy check --json --net '*.test' | jq -c .warnings)" '[]'
}

@test "explain says what a cell then does to each path, and changes nothing" {
    mkdir -p deploy secrets .vscode "$HOME"/{.ssh,data,out,vault}
    ln -s "$HOME/vault" "$HOME/.link"
    files=(README .env deploy/x secrets/x .vscode/tasks.json .git/hooks/pre-commit "$HOME"/{.ssh/id,data/x,out/x,vault/x})
    for file in "${files[@]}"; do echo TOKEN=the-original >"$file"; done
    user_policy <<<'{ "workspace": { "protect": ["deploy/**"] },
        "files": { "hide": ["secrets", "~/.link/x"], "read": ["~/data", "~/vault"], "write": ["~/out"] } }'
    before=$(find "$HOME" -printf '%p %C@\n')
    reads=() writes=()
    for file in "${files[@]}"; do
        reads+=("$(decision read "$file")") writes+=("$(decision write "$file")")
    done
    same "${reads[*]}" "allow hide allow hide allow allow deny allow allow hide"
    same "${writes[*]}" "allow deny deny deny hold deny deny deny allow deny"
    same "$(find "$HOME" -printf '%p %C@\n')" "$before"

    seen=$(cell "grep -l the-original ${files[*]}; for f in ${files[*]}; do echo changed >\$f; done; true" 2>/dev/null)
    for i in "${!files[@]}"; do
        same "$(grep -cxF "${files[i]}" <<<"$seen")" "$(grep -c allow <<<"${reads[i]}")"
        same "$(grep -c changed "${files[i]}")" "$(grep -c allow <<<"${writes[i]}")"
    done
    ln -s "$HOME/.profile" dangling
    same "$(decision write dangling) $(decision read /etc/shadow) $(decision read /etc/passwd)" "deny hide allow"
    same "$(decision --mode read-only write README) $(decision --unhide .env read .env)" "deny allow"
}

@test "the command that explain suggests does what it says" {
    for question in "net https://a.test:8443/x" "net POST b.test" "net tcp://db.test:5432" \
        "net http://localhost:5432" "read $HOME/.gitconfig" "write .mcp.json"; do
        read -ra words <<<"$question"
        [ "$(decision "${words[@]}")" != allow ]
        bash -c "$(riegel explain --json "${words[@]}" | jq -r '.hint | sub(".*for good: "; "")')"
        run -0 riegel explain "${words[@]}"
        has "${lines[0]}" "allow "
    done
}

@test "a policy of 10,000 rules is obeyed to its last" {
    jq -n '{network: {allow: [range(5000) | "h\(.).test"]}, workspace: {protect: [range(5000) | "d\(.)/*.x"]}}' | user_policy
    mkdir d4999
    same "$(decision net h4999.test) $(decision net h5000.test)" "allow ask"
    run ! cell 'touch d4999/a.y d4999/a.x'
    same "$(ls d4999)" a.y
}

@test "a policy that is cut short is refused with its line" {
    printf '{\n  "files": {\n    "hide": [' >"$HOME/short.json"
    run -125 riegel run --policy "$HOME/short.json" -- touch started
    has "$output" short.json:3:
    [ ! -e started ]
}
