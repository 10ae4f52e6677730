#!/usr/bin/env bats
# once
# Other tools' settings import to their own decisions, or to stricter ones that the import names.
# shellcheck disable=SC2088 # riegel expands the tilde.

load common

FIXTURES=$BATS_TEST_DIRNAME/vendor

# import STATUS ARGUMENT... sets $NOTES, and $POLICY, which becomes the user's but for its locks.
import() {
    run "-$1" --separate-stderr riegel policy import "${@:2}"
    # shellcheck disable=SC2154 # Set by run.
    POLICY=$output NOTES=$stderr
    jq 'del(.lock)' <<<"$POLICY" | user_policy
}

# import_text STATUS NAME TEXT
import_text() {
    printf '%s\n' "$3" >"$SCRATCH/$2"
    import "$1" "$SCRATCH/$2"
}

# Reads lines of "DECISION KIND TARGET".
decides() {
    local wanted kind target
    while read -r wanted kind target; do
        same "$(riegel explain --json "$kind" "$target" 2>/dev/null | jq -r .decision) $kind $target" \
            "$wanted $kind $target"
    done
}

policy_has() { same "$(jq -c "$1" <<<"$POLICY")" "$2"; }

@test "srt: a closed home keeps the project, and dead rules are enforced but dead grants are not" {
    mkdir ~/manuals ~/build
    import 0 "$FIXTURES/srt.json"
    decides <<'END'
allow write src/a.c
allow read ~/manuals/a
deny write ~/build/a
hide read notes.txt
allow read sub/notes.txt
hide read sub/a.key
deny write release/a
deny write sub/go.sum
deny write .git/config
allow net https://a.b.mirror.test/
deny net https://mirror.test/
deny net https://push.mirror.test/
deny net http://code.shop.test/
END
    has "$NOTES" 'enforced: filesystem.denyWrite **/*.sum (line 12)'
    has "$NOTES" 'stricter: filesystem.allowWrite /var/cache/shop'
    policy_has '[.files.write, .network.sockets, (.credentials | keys)]' '[null,null,["SHOP_TOKEN"]]'
}

@test "srt: a grant that is wider than a deny rule does not reopen it" {
    import_text 0 a.json '{"filesystem": {"denyRead": ["~"], "allowRead": ["/"], "allowWrite": ["."]}}'
    policy_has '[.files.hide, .files.read]' '[["~"],null]'
    has "$NOTES" 'this hides the workspace itself'
}

@test "claude: a user's rules keep their anchors, and approving a fetch opens no upload" {
    mkdir ~/.claude ~/manuals
    cp "$FIXTURES/claude.json" ~/.claude/settings.json
    import 0 ~/.claude/settings.json
    has "$NOTES" 'claude settings of the user layer'
    decides <<'END'
allow command cargo build
ask command cargo publish --dry-run
ask command just lint --fix
ask command podman run x
deny command cargo build && scp a b
allow read ledger/a
hide read sub/a.key
deny write db/schema/a.sql
deny write vendor/a.c
allow net https://en.wiki.test/
ask net https://wiki.test/
END
    run -1 riegel explain net POST https://en.wiki.test/
    policy_has '[.files.hide[0], .tools.allow, .tools.deny]' '["~/.claude/ledger",["board/list_*"],["board/drop"]]'
    has "$NOTES" 'enforced: permissions.deny Write(./vendor/**)'
    has "$NOTES" 'dropped: permissions.allow Bash(just lint)'
}

@test "claude: a project gives its denies, and its grants only with --trust" {
    mkdir .claude
    cp "$FIXTURES/claude.json" .claude/settings.json
    import 0 .claude/settings.json
    decides <<<$'ask command cargo build\nhide read ledger/a\nask net https://code.shop.test/'
    import 0 --trust .claude/settings.json
    decides <<<$'allow command cargo build\nhide read ledger/a\nallow net https://code.shop.test/'
    import 0 --layer project --trust "$FIXTURES/srt.json"
    policy_has .credentials null
}

@test "claude: dontAsk refuses questions, managed locks are kept, and a sandbox that is off grants nothing" {
    import_text 0 a.json '{"allowManagedPermissionRulesOnly": true,
        "permissions": {"defaultMode": "dontAsk", "ask": ["Bash(scp *)"], "deny": ["Read(/ledger)"]},
        "sandbox": {"network": {"allowedDomains": ["a.test"], "deniedDomains": ["b.test"]}}}'
    decides <<<$'deny command scp a b\ndeny command make\ndeny net https://a.test/\ndeny write a.c'
    policy_has '[.lock, .files.hide]' '[["commands.allow","tools.allow"],["./ledger","/ledger"]]'
    has "$NOTES" 'enforced: sandbox.network.deniedDomains b.test'
}

@test "codex: a profile, and the switches that make parts of it dead text" {
    mkdir ~/manuals
    import 0 "$FIXTURES/codex.toml"
    decides <<'END'
allow write src/a.c
deny write release/a
deny write .git/a
hide read a.key
allow read ~/manuals/a
allow net https://mirror.test/
deny net http://push.mirror.test/
deny net https://wiki.test/
END
    policy_has .tools '{"allow":["board/list"],"otherwise":"deny"}'
    import_text 0 a.toml "$(grep -v network_proxy "$FIXTURES/codex.toml")"
    policy_has .network '{"deny":["push.mirror.test"]}'
    import_text 0 b.toml "sandbox_mode = 'read-only'"$'\n'"$(<"$FIXTURES/codex.toml")"
    policy_has '[.workspace.mode, .files.read, .network.allow]' '["read-only",null,null]'
    has "$NOTES" 'sandbox_mode switches permission profiles off'
}

@test "codex: rules and requirements" {
    import 0 "$FIXTURES/codex.rules"
    decides <<<$'allow command cargo build\nask command cargo yank\ndeny command scp a b\ndeny net https://push.mirror.test/'
    policy_has .commands.allow null
    import 0 "$FIXTURES/requirements.toml"
    decides <<<$'deny command helm rollback x\nallow net https://shop.test/\ndeny net https://a.test/\ndeny write a.c'
    policy_has '[.files.hide, .tools.otherwise, .lock]' '[["/opt/ledger"],"deny",["network","tools.allow"]]'
}

@test "copilot: hosts by its own rules, and paths from the workspace" {
    import 0 "$FIXTURES/copilot.json"
    decides <<<$'allow net https://wiki.test/\nask net http://wiki.test/\ndeny net https://a.mirror.test/\nask net https://a.test/'
    import 0 "$FIXTURES/copilot-managed.json"
    decides <<<$'allow net https://wiki.test/\nallow command cargo test\nask command cargo publish\ndeny write release/a'
}

@test "vscode: false asks, and a host list is dead while the network is open" {
    import 0 "$FIXTURES/vscode.json"
    decides <<<$'allow command cargo test\nask command cargo publish\ndeny write release/a\nask net https://code.shop.test/'
    has "$NOTES" 'enforced: chat.agent.deniedNetworkDomains push.mirror.test'
    lacks "$NOTES" files.eol
}

@test "a lost deny or ask exits with 1, and takes the allows with it" {
    import_text 1 a.json '{"chat.tools.terminal.autoApprove": {"make": true, "/--force/": false}}'
    has "$NOTES" 'lost: chat.tools.terminal.autoApprove./--force/'
    decides <<<'ask command make --force'
    import_text 1 b.json '{"permissions": {"allow": ["Bash"], "deny": ["Bash(run_in_background:true)"]}}'
    decides <<<'ask command make'
    import_text 1 c.rules $'for tool in ["scp"]:\n    prefix_rule(pattern=[tool], decision="forbidden")\nprefix_rule(pattern=["dd"], decision="forbidden")'
    has "$NOTES" 'lost: statement (line 1)'
    decides <<<$'ask command scp a b\ndeny command dd'
    import_text 1 d.json '{"permissions": {"Deny": ["Bash(scp *)"], "allow": ["Bash"]}}'
    decides <<<'ask command scp a b'
    import_text 1 e.json '{"permissions": {"deny": ["Bash(scp *)"], "deny": []}}'
}

@test "files as editors save them import like clean ones" {
    local file clean
    for file in "$FIXTURES"/{claude.json,codex.toml,codex.rules}; do
        clean=$(riegel policy import "$file" 2>&1)
        sed 's/$/\r/' "$file" | iconv -t UTF-16 >"$SCRATCH/${file##*/}"
        same "$(riegel policy import "$SCRATCH/${file##*/}" 2>&1)" "$clean"
        { printf '\xef\xbb\xbf' && cat "$file"; } >"$SCRATCH/${file##*/}"
        same "$(riegel policy import "$SCRATCH/${file##*/}" 2>&1)" "$clean"
        same "$(riegel policy import /dev/stdin <"$file" 2>&1)" "$clean"
    done
    import_text 0 a.json '// mine
        {"network": {"allowedDomains": ["HTTPS://Code.Shop.Test/", "Wiki.Test.",],},}'
    policy_has .network.allow '["code.shop.test:443","wiki.test"]'
    import_text 0 a.json '{"permissions": {"deny": [" Bash(scp\u00a0*) "]}}'
    policy_has .commands.deny '["scp"]'
    has "$NOTES" 'no-break space'
}

@test "a file that cannot be read is refused with the cause and the line" {
    import_text 2 a.json $'{\n"permissions": {"deny": "Bash(scp *)"}}'
    has "$NOTES" 'a.json:2: permissions.deny: expected a list'
    import_text 2 a.json $'{\n\xe2\x80\x9cpermissions\xe2\x80\x9d: {}}'
    has "$NOTES" 'a.json:2:'
    import_text 2 a.json '{"name": "app"}'
    has "$NOTES" '--from'
    import_text 2 a.json "$(printf '[%.0s' {1..100})"
    has "$NOTES" 64
    truncate -s 5M "$SCRATCH/big.rules"
    import 2 "$SCRATCH/big.rules"
    has "$NOTES" 'larger than 4 MiB'
    same "$POLICY" ''
}
