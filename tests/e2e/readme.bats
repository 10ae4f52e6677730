#!/usr/bin/env bats
# once
# The README's example prints what the README says, and its links lead somewhere. install.bats runs
# its first command, and tests/fresh-root both.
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

# As GitHub and GitLab name them.
anchors() { sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'; }

@test "every link between the pages leads to a file, and to its heading" {
    cd /mnt/source
    local page target file count=0
    for page in *.md $(find docs -name '*.md'); do
        while read -r target; do
            file=$(dirname "$page")/${target%%#*}
            [[ $target != '#'* ]] || file=$page
            [[ -e $file ]] || { echo "$page: $target is missing" && false; }
            [[ $target != *'#'* ]] || grep -qx "${target#*#}" <(anchors "$file") ||
                { echo "$page: $target names no heading" && false; }
            count=$((count + 1))
        done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
    done
    ((count > 20))
}

@test "the README names every page" {
    cd /mnt/source
    local page
    for page in docs/*.md SECURITY.md CONTRIBUTING.md; do
        has "$(<README.md)" "($page)"
    done
}
