#!/usr/bin/env bats
# once
# riegel reads git's files as git does.
load common

@test "random configuration text means the same to riegel and to git" {
    python3 - <<'END'
import random, re, subprocess
parts = ["[core]", "[a.B]", '[r "x\\"y"]', '[r  "]"]', "[", "]", "\n", "\n", "\n", "\r\n", "\r", " ", "\t",
         "key", "K-1 = ", "k=", '"', "\\", "\\\n", "\\n", "#", ";", "é", "\f", "\ufeff", "v w"]
chance = random.Random(1)
valid = 0
for _ in range(600):
    text = "[s]\nk=" * chance.randint(0, 1) + "".join(chance.choices(parts, k=chance.randint(1, 8)))
    open("sample", "w", newline="").write(text)
    results = [subprocess.run(command, capture_output=True) for command in
               (["git", "config", "-f", "sample", "-lz"], ["tool-git_read", "config", "sample"])]
    # Versions of git differ on whether a tab within a value stays one.
    theirs, ours = (None if result.returncode else re.sub(b"[\t\r]", b" ", result.stdout)
                    for result in results)
    assert ours == theirs, (text, ours, theirs)
    valid += bool(ours)
assert valid > 100, valid
END
}

@test "every version of the index lists the same names to riegel and to git" {
    local format version
    for format in sha1 sha256; do
        git init -q --object-format="$format" "$SCRATCH/$format"
        cd "$SCRATCH/$format"
        mkdir -p "a/$(printf 'long%.0s' {1..50})" b
        touch a/long*/ a/{1,22,333,4444,55555,666666,7777777,88888888} b/$'new\nline' .env
        touch "$(echo a/long*)/x"
        git add a .env
        git add -N b
        for version in 3 4; do
            git update-index --index-version "$version"
            cmp <(git ls-files -z) <(tool-git_read index "$PWD/.git")
        done
    done
}

@test "so does a split index, with entries replaced, removed and added" {
    local format
    for format in sha1 sha256; do
        git init -q --object-format="$format" "$SCRATCH/$format"
        cd "$SCRATCH/$format"
        git config splitIndex.maxPercentChange 100
        touch file{100..499} && git add . && git update-index --split-index
        git rm -qf file1* file2* file377 && echo x | tee file30? file499 added file3000 >/dev/null && git add .
        cmp <(git ls-files -z) <(tool-git_read index "$PWD/.git")
    done
}

@test "each way to spell a path in a setting leads to the same hooks for riegel and for git" {
    local value
    [[ -x /mnt/tools/git/bin/git ]] || skip 'needs git 2.52 or later: see tests/needs/changes.sh'
    mkdir -p tools/h
    for value in tools/h ./tools/h ':(optional)tools/h' '~'/app/tools/h "~$USER/$(realpath --relative-to "/home/$USER" tools/h)"; do
        git config core.hooksPath "$value"
        [[ $(/mnt/tools/git/bin/git rev-parse --git-path hooks) -ef tools/h ]]
        same "$value: $(riegel explain --json write tools/h/pre-commit | jq -r .decision)" "$value: hold"
    done
    git config --unset core.hooksPath
    same "$(riegel explain --json write tools/h/pre-commit | jq -r .decision)" allow
}
