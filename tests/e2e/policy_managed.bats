# The managed layer. /etc is a scratch layer here, which only root can write.
load common

setup() {
    common_setup
    ((EUID == 0)) || skip "only root can write a managed policy"
    mkdir -p /etc/riegel/policy.d
}

teardown() {
    ((EUID != 0)) || rm -rf /etc/riegel
    common_teardown
}

managed() { cat >"/etc/riegel/${1:-policy.json}"; }
decision() { riegel explain --json "$@" 2>/dev/null | jq -r .decision; }

@test "a lock refuses a flag, drops a file's entry, and leaves no question" {
    user_policy <<<'{ "network": { "allow": ["b.test"], "ask": ["c.test"], "deny": ["d.test"] } }'
    managed <<<'{ "network": { "allow": ["a.test", "d.test"] } }'
    same "$(decision net b.test) $(decision net c.test)" "allow ask"
    managed policy.d/lock.json <<<'{ "lock": ["network"] }'
    for host in b c d e; do same "$(decision net "$host.test")" deny; done
    run -0 riegel run --net-read a.test -- true
    has "$output" "dropped, as the managed policy locks it (/etc/riegel/policy.d/lock.json:1): network.allow b.test"
    for option in --net=e.test --forward=5432 --preset=github-read --set=network.secrets=allow; do
        run -125 riegel run "$option" -- touch started
        has "$output" "locks 'network'"
    done
    [ ! -e started ]
}

@test "a managed value can only be made stricter" {
    managed <<<'{ "workspace": { "mode": "staged" }, "limits": { "memory": "1G" }, "record": { "keep": "90d" } }'
    user_policy <<<'{ "workspace": { "mode": "read-only" }, "limits": { "memory": "2G" } }'
    run -0 --separate-stderr riegel policy show --json --mode staged
    same "$(jq -c '.policy | [.workspace.mode, .limits.memory]' <<<"$output")" '["staged","1G"]'
    has "$stderr" limits.memory
    riegel policy show --set limits.memory=512M
    run -2 riegel policy show --mode live
    run -2 riegel policy show --set record.keep=1d
}

@test "the environment cannot steer a managed preset past a lock" {
    export npm_config_registry=https://mine.test/ ANTHROPIC_BASE_URL=https://model.test
    managed <<<'{ "presets": ["npm", "claude"] }'
    same "$(decision net mine.test) $(decision net POST model.test/v1/messages)" "allow allow"
    managed <<<'{ "presets": ["npm", "claude"], "lock": ["network"] }'
    same "$(decision net mine.test) $(decision net POST model.test/v1/messages)" "deny deny"
    same "$(decision net POST api.anthropic.com/v1/messages)" allow
}

@test "a tier that is not permitted runs nothing" {
    managed <<<'{ "tiers": ["container", "vm"] }'
    run -125 riegel run -- touch started
    has "$output" "container, vm"
    managed policy.d/more.json <<<'{ "tiers": ["native"] }'
    riegel run -- touch started
}

@test "a managed policy that others could write runs nothing" {
    managed policy.d/a.json <<<'{}'
    riegel run -- true
    for path in /etc/riegel /etc/riegel/policy.d /etc/riegel/policy.d/a.json; do
        chmod g+w "$path"
        run -125 riegel run -- touch started
        has "$output" "'$path' must be owned and writable by root only"
        chmod g-w "$path" && chown dev "$path"
        run -125 riegel run -- touch started
        chown root "$path"
    done
    [ ! -e started ]
}
