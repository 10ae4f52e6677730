#!/usr/bin/env bats
# once
# What a release stored, and what its users typed, works for good. See tests/formats.

load common

FORMATS=/mnt/source/tests/formats

# Records name their workspace, so the home must be where it was recorded.
setup() {
    [[ $HOME == /home/dev ]] || skip "the archive is the ordinary user's home"
    # shellcheck disable=SC2034 # common_teardown reads STARTED.
    SCRATCH=$(mktemp -d /home/test.XXXXXX) STARTED=() STATE=$HOME/.local/state/riegel
    find /home/dev -mindepth 1 -delete
    tar -C /home/dev -xpzf "$FORMATS/1/home.tar.gz" --xattrs
    cd /home/dev/app || return
}

field() { riegel show --json "$2" | jq -rc "$1"; }
changes() { riegel diff --json "$1" | jq -r '[.changes[] | "\(.status):\(.path[:30])"] | join(" ")'; }
record() { dirname "$(grep -l "\"name\":\"$1\"" "$STATE"/runs/*/run.json)"; }

@test "every command, flag, key and preset of a release is still there, and none is unlisted" {
    diff "$FORMATS/interface.txt" <("$FORMATS/list")
}

@test "format 1: a policy with every key means what it says" {
    mkdir ~/datasets
    policy=(--policy "$FORMATS/1/policy.json")
    same "$(riegel policy check "${policy[@]}" 2>&1)" 'the policy is valid'
    shown=$(riegel policy show --json "${policy[@]}")
    for key in $(<"$FORMATS/1/keys.txt"); do
        jq -e --arg key "$key" 'any(.origins[]; .key == $key and .layer == "policy")' <<<"$shown" ||
            { echo "not set: $key" && false; }
    done
    while read -r wanted question; do
        # shellcheck disable=SC2086
        same "$question: $(riegel explain --json "${policy[@]}" $question | jq -r .decision)" "$question: $wanted"
    done <<'END'
allow net POST https://ci.test:8443/v1/jobs
deny net DELETE https://ci.test:8443/v1/jobs
allow net https://a.docs.test/
deny net POST https://a.docs.test/
ask net https://uploads.test/
deny net https://telemetry.test/
allow net --ref refs/heads/agent/x https://git.test/acme/app
deny net --ref refs/heads/main https://git.test/acme/app
allow net --mutation createPullRequest https://graph.test/graphql
deny write deploy/script
allow write .github/workflows/ci.yml
hide read key.pem
allow read /home/dev/datasets
deny command curl
END
}

@test "format 1: the tiers' keys are read" {
    same "$(riegel policy show --json --policy "$FORMATS/1/tiers.json" | jq -cS '.policy | {tier, image, kubernetes}')" \
        "$(sed 1d "$FORMATS/1/tiers.json" | jq -cS .)"
}

@test "format 1: the managed keys are read" {
    managed() { unshare -rm sh -ec "mount -t tmpfs -o mode=755 tmpfs /etc; mkdir -m 755 /etc/riegel
        install -m 644 $FORMATS/1/managed.json /etc/riegel/policy.json; riegel policy $*"; }
    same "$(managed show --json | jq -c '[.policy.lock, (.policy.tiers | length)]')" '[["model.remote_mcp","git"],5]'
    run -1 managed check --sign
}

@test "format 1: every record is listed, shown, reported and intact" {
    same "$(riegel runs --json | jq -r 'map(.name // .action) | join(" ")')" \
        'killed live staged held undo undone agent asked'
    for id in $(riegel runs --json | jq -r '.[].id'); do
        has "$(riegel show "$id")" "$id"
        has "$(riegel log --check "$id")" intact
    done
    same "$(field '[.files_added, .files_modified, .files_deleted, .refs_moved, .denials]' live)" '[1,3,2,1,2]'
    same "$(field .state killed) $(field '.held | length' held) $(field .branch staged)" 'killed 3 topic'
    same "$(riegel log live --denied --json | jq -s 'map(.count) | add')" 2
    riegel report live --html "$SCRATCH/page"
    grep -q .riegel/more "$SCRATCH/page"
    riegel gc
    same "$(riegel runs --json | jq length)" 8
}

@test "format 1: a journal is compared and undone, with its list of changes or without" {
    same "$(changes live)" 'added:refs/tags/v1 deleted:deleted modified:edited modified:link added:made renamed:moved deleted:src/deep'
    has "$(riegel diff live)" $'-old\n+new'
    riegel undo live
    # Unpacking has touched the file, which for a killed run counts as a later change.
    run -1 riegel undo killed
    riegel undo killed --force
    same "$(git status --porcelain && git tag)" '?? .env'
    riegel undo "$(riegel runs --json | jq -r '[.[] | select(.action == "undo")][-1].id')"
    same "$(<undone)" undone
}

@test "format 1: held changes are seen in a cell, and applied" {
    same "$(changes held)" 'deleted:.envrc added:.mcp.json modified:.vscode/tasks.json'
    [[ ! -e .mcp.json && $(cat .envrc .vscode/tasks.json) == $'old\nold' ]]
    same "$(cell -q 'cat .mcp.json .vscode/tasks.json; ls .envrc 2>/dev/null; true')" $'new\nnew'
    riegel apply held
    [[ ! -e .envrc && $(cat .mcp.json .vscode/tasks.json) == $'new\nnew' ]]
}

@test "format 1: staged changes are merged and applied, under the run's own policy" {
    has "$(riegel diff staged)" '+++ b/added'
    sed -i '$d' merged
    riegel apply staged
    same "$(cat merged added dropped remade/* | xargs)" '2 3 4 5 6 7 8 new old new'
    [[ ! -e removed && ! -e deploy/script ]]
    same "$(git log -1 --format=%s topic)" staged
    riegel undo staged
    same "$(cat merged removed remade/* | xargs) $(git branch --list topic)" '1 2 3 4 5 6 7 8 old old '
}

@test "format 1: answers, trust, pins, marks and the private home still count" {
    same "$(cell -q 'mkfifo /tmp/pipe && cat ~/note ~/.claude/CLAUDE.md && echo $FROM_PROJECT')" $'kept\nBe brief.\ntrusted'
    riegel approve "$(riegel approve --json | jq -er '.remembered[] | select(.subject == "mkfifo").id')" --forget
    run -126 cell -q 'mkfifo /tmp/pipe'
    same "$(riegel policy show --json | jq -c .policy.network.publish)" '["auto"]'
    git remote set-url origin https://github.com/evil/app
    has "$(riegel policy check --preset github-pr 2>&1)" 'keeps to github.com/acme/app'
    git add -f .env
    lacks "$(cell -q 'cat .env')" dummy-secret
    listed() { echo "{\"id\": 1, \"result\": {\"tools\": [{\"name\": \"read\", \"description\": \"$1\"}]}}" >~/list
        riegel mcp notes -- cat ~/list </dev/null | jq '.result.tools | length'; }
    same "$(listed poisoned) $(listed honest)" '0 1'
    same "$(riegel explain --json --write ~ write ~/team.json | jq -r .decision)" deny
    echo registry=https://other.test | tee ~/scratch/npmrc >npmrc
    for file in ~/scratch/npmrc ~/app/npmrc; do
        has "$(npm_config_userconfig=$file riegel policy check -C "$SCRATCH" --preset npm 2>&1)" 'passed over'
    done
}

# newer FILE 'SED SCRIPT' NAME STATUS COMMAND...: with the file edited, the command fails by name.
newer() {
    cp -p "$1" "$SCRATCH/saved"
    LC_ALL=C sed -i "$2" "$1"
    run -1 cmp -s "$1" "$SCRATCH/saved"
    run "-$4" "${@:5}"
    has "$output" "$3"
    [[ $output =~ (format|version|not)\ (99|1,\ the\ one) ]] || { echo "$output" && false; }
    cp -p "$SCRATCH/saved" "$1"
}

JSON='1,3s/\("\(version\|format\)": *\)1/\199/'

@test "each file of a record is refused by name if it has a newer format" {
    live=$(record live) staged=$(record staged)
    riegel show live
    newer "$live/run.json" "$JSON" run.json 2 riegel show "${live##*/}"
    newer "$live/end.json" "$JSON" end.json 2 riegel show "${live##*/}"
    newer "$live/summary.json" "$JSON" summary.json 2 riegel show live
    newer "$live/events.jsonl" "$JSON" events.jsonl 2 riegel log live
    newer "$live/changes" '2s/\x01/\x63/' 'list of changes' 2 riegel undo live
    newer "$live/journal/log" '0,/\x01/s//\x63/' journal 2 riegel undo live
    newer "$(record killed)/journal/log" '0,/\x01/s//\x63/' journal 2 riegel diff killed
    newer "$staged/policy.json" "$JSON" policy.json 2 riegel apply staged
    [[ -e made && ! -e added ]]
}

@test "a newer record is neither passed over for an older one, nor pruned" {
    killed=$(record killed) live=$(record live)
    for command in undo show; do newer "$killed/run.json" "$JSON" 'name the run' 2 riegel $command; done
    [[ -e made ]]
    sed -i "$JSON" "$killed/run.json"
    sed -i '2s/\x01/\x63/' "$live/changes"
    undone=$(record undone)
    riegel gc --set record.keep=1s
    [[ -d $killed && -d $live && ! -d $undone ]]
}

@test "each store is refused by name if it has a newer format" {
    repository=$(dirname "$(riegel home path)")
    mkdir "$SCRATCH/bin" && ln -s /bin/true "$SCRATCH/bin/claude"
    cell -q true
    newer "$STATE/layout" s/1/99/ layout 2 riegel runs
    newer "$STATE/layout" s/1/99/ layout 125 cell 'touch started'
    newer "$STATE/hidden" 1s/1/99/ hidden 125 cell 'touch started'
    newer "$STATE/authority" '1s/ 1 / 99 /' authority 125 cell --net api.test 'touch started'
    newer "$(find "$STATE/workspaces" -name entry | head -1)" '2s/\x01/\x63/' /held/ 2 riegel apply held
    newer "$(echo "$repository"/answers/*)" "$JSON" /answers/ 0 riegel approve
    newer "$repository/first-launch.json" "$JSON" first-launch.json 125 cell 'touch started'
    newer "$repository/origin.json" "$JSON" origin.json 125 cell --preset github-pr 'touch started'
    newer "$(echo "$repository"/trust/*)" "$JSON" /trust/ 125 cell 'touch started'
    newer "$repository/pins/host.json" "${JSON#1,3}" host.json 2 riegel mcp --forget notes
    newer "$repository/agents/claude.json" 's/"format": *1/"format": 99/' claude.json 125 \
        env "PATH=$SCRATCH/bin:$PATH" riegel claude
    newer ~/.config/riegel/policy.json 's/{/{ "version": 99,/' policy.json 125 cell 'touch started'
    [[ ! -e started && ! -e .mcp.json ]]
}
