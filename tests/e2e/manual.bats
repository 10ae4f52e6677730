#!/usr/bin/env bats
# root
# The manual pages and docs/ say what the program does.
load common

teardown() {
    rm -rf /etc/riegel
    common_teardown
}

commands() { riegel --help | sed -n 's/^  \([a-z]*\) .*/\1/p'; }
flags_of() { riegel "$1" --help | sed -En 's/^  (-., |    )(--[a-z-]+).*/\2/p'; }

@test "the manual pages are built, and format without a warning" {
    local page
    for page in riegel.1 riegel-policy.5; do
        run -0 --separate-stderr man --warnings -l "/mnt/build/man/$page"
        has "$output" 'SEE ALSO'
        same "$stderr" ''
    done
}

@test "riegel(1) gives every command with each of its flags" {
    local page=/mnt/source/man/riegel.1.scd command flag forms options count=0
    options=$(sed -n '/^# OPTIONS/,/^# COMMANDS/p' $page | grep '^\*-')
    for command in $(commands); do
        forms=$(sed -n '/^# COMMANDS/,$p' $page | grep "^\*riegel $command\*")
        [[ $forms != *_OPTIONS_* && $forms != *_GRANT_* ]] || forms+=$options
        # The last two are said once for all commands.
        for flag in $(flags_of "$command"); do
            has "$forms *--json* *--workspace*" "*$flag*"
            count=$((count + 1))
        done
    done
    ((count > 100))
    for command in $(riegel --complete policy '' | tail -n +2); do
        has "$(grep '^\*riegel policy\*' $page)" "*$command*"
    done
}

@test "riegel-policy(5) gives every key, choice, preset and member of a rule" {
    local page=/mnt/source/man/riegel-policy.5.scd word count=0
    riegel policy schema >schema.json
    jq -r 'def keys_of($lead): .properties | to_entries[] |
               if .value.properties then .key as $key | .value | keys_of("\($lead)\($key).") else $lead + .key end;
           keys_of(""), .properties.presets.items.enum[],
           (.definitions | ."net-rule", .credential | .. | .properties? // {} | keys[])' schema.json >words
    while read -r word; do
        [[ $word == '$schema' ]] || grep -qF "*$word*" $page || { echo "missing: $word" && false; }
        count=$((count + 1))
    done <words
    ((count > 80))
    for word in $(jq -r 'del(.properties.lock) | .. | .enum? // [] | .[]' schema.json); do
        grep -qwF -- "$word" $page || { echo "missing: $word" && false; }
    done
}

@test "every riegel command line in the docs has a real command and real flags" {
    cd /mnt/source
    run -0 python3 tests/docs/command_lines.py ./*.md docs/*.md docs/*/*.md man/*.scd
    ((${lines[-1]} > 100))
    printf '`riegel undo --frce` and `riegel unod`\n' >"$SCRATCH/control.md"
    run -1 python3 tests/docs/command_lines.py "$SCRATCH/control.md"
    has "$output" --frce
    has "$output" unod
}

# A policy is a jsonc block, or in a manual page a block that starts with a brace. It may be the
# members of an object, or one network rule. Each is tried as the managed policy, which takes every key.
@test "every policy example in the docs is valid" {
    local page example text count=0
    mkdir -p examples /etc/riegel
    for page in /mnt/source/{*.md,docs/*.md,docs/*/*.md,man/*.scd}; do
        [[ -e $page ]] || continue
        awk -v stem="examples/${page##*/}" -v man="${page##*.}" '
            /^ *```/ { file = !inside && ($1 == "```jsonc" || man == "scd") ? stem ":" NR : ""; inside = !inside; next }
            file { print >file }' "$page"
    done
    for example in examples/*; do
        text=$(<"$example")
        case $text in
        '{ "host"'*) text="{ \"network\": { \"allow\": [$text] } }" ;;
        '"'*) text=$'{\n'$text$'\n}' ;;
        riegel*) continue ;;
        esac
        echo "$text" >/etc/riegel/policy.json
        riegel policy check || { echo "in $example" && false; }
        count=$((count + 1))
    done
    ((count > 12))
    echo '{ "netwrk": {} }' >/etc/riegel/policy.json
    run -1 riegel policy check
}
