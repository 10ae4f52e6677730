#!/usr/bin/env bats
# once
# The README's example prints what the README says, and its links lead somewhere.
load common

without_ids() { sed -E 's/\b[0-9a-f]{10}\b/ID/g'; }

@test "the example prints what the README shows" {
    local shown command
    shown=$(sed -n '/^```console/,/^```$/p' /mnt/source/README.md | grep -v '^```')
    command=$(sed -n 's/^\$ //p' <<<"$shown" | paste -sd ';')
    mkdir "$HOME/.ssh"
    echo DECOY >"$HOME/.ssh/id_ed25519"
    run -0 script -qec "$command" /dev/null </dev/null
    output=$(tr -d '\r' <<<"${output//$HOME//home/dev}")
    same "$(without_ids <<<"$output")" "$(grep -v '^\$ ' <<<"$shown" | without_ids)"
    same "$(cat README)" hello
}

@test "every link between the pages leads to a file" {
    cd /mnt/source
    local page target count=0
    for page in README.md docs/*.md; do
        while read -r target; do
            [[ -e $(dirname "$page")/$target ]] || { echo "$page: $target is missing" && false; }
            count=$((count + 1))
        done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$page")
    done
    ((count > 20))
}
