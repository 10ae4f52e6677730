#!/usr/bin/env bats
# root, slow
# riegel as people get it: from the Debian package, and from a clone.
load common
load agents

# A repository with the source as it is now, committed or not.
setup_file() {
    export ORIGIN=$BATS_FILE_TMPDIR/riegel
    git init -q "$ORIGIN"
    git -C "$ORIGIN" --work-tree=/mnt/source add --all
    git -C "$ORIGIN" -c user.name=Test -c user.email=test@example.org commit -qm source
    git -C "$ORIGIN" reset -q --hard
    # What is installed stays in this mount namespace.
    local folder layer
    for folder in /usr /var/lib /var/log /var/cache; do
        layer=$BATS_FILE_TMPDIR/layers$folder
        mkdir -p "$layer"/{upper,work}
        mount -t overlay -o "lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work" overlay "$folder"
    done
    rm -f /usr/bin/riegel /usr/local/bin/riegel
}

setup() {
    common_setup
    PATH=${PATH/\/mnt\/build:/}
    run ! command -v riegel
}

runs_an_agent() {
    same "$(command -v riegel)" "$1"
    agents_setup
    script 'echo made >result; echo x >.git/hooks/pre-commit' "$DUMP"
    run -0 headless claude
    has "$output" "$FINAL_WORDS"
    same "$(<result)" made
    [[ ! -e .git/hooks/pre-commit ]]
    model_was api.anthropic.com
    dump_lacks "$CLAUDE_KEY"
    riegel undo
    [[ ! -e result ]]
    # Between them, these start the remaining programs.
    echo 'sandbox_mode = "read-only"' >config.toml
    riegel policy import --from codex config.toml
    riegel verify
    man -w riegel riegel-policy
}

@test "the package is clean under lintian, runs an agent, and goes without a trace" {
    "$ORIGIN/packaging/release" "$SCRATCH/out"
    cd "$SCRATCH/out"
    sha256sum --check SHA256SUMS
    same "$(tar -tf riegel-*.tar.gz | cut -d/ -f2- | grep -v -e '/$' -e '^$')" "$(git -C "$ORIGIN" ls-files)"
    local package=("$PWD"/riegel_*.deb)
    lintian --allow-root --fail-on error,warning "${package[@]}"

    rm -rf /etc/apparmor.d /etc/dpkg/dpkg.cfg.d/*
    mkdir -p /etc/apparmor.d/abi
    dpkg --install "${package[@]}"
    runs_an_agent /usr/bin/riegel
    ls /usr/share/{bash-completion/completions/riegel,zsh/vendor-completions/_riegel,fish/vendor_completions.d/riegel.fish}

    # The profile comes with the first AppArmor that can read it.
    [[ ! -e /etc/apparmor.d/riegel ]]
    mkdir -p "$SCRATCH"/newer/{DEBIAN,etc/apparmor.d/abi}
    touch "$SCRATCH/newer/etc/apparmor.d/abi/4.0"
    printf '%s\n' 'Package: newer-apparmor' 'Version: 4' 'Architecture: all' 'Description: stand-in' \
        'Maintainer: Test <test@example.org>' >"$SCRATCH/newer/DEBIAN/control"
    dpkg-deb --build "$SCRATCH/newer"
    # Never load it into this machine's kernel.
    ln -sf /bin/false /usr/bin/aa-enabled
    dpkg --force-overwrite --install "$SCRATCH/newer.deb"
    grep -F 'profile riegel "/usr/bin/riegel"' /etc/apparmor.d/riegel

    dpkg --purge riegel
    [[ ! -e /etc/apparmor.d/riegel && ! -e /usr/libexec/riegel && ! -e /usr/bin/riegel ]]
}

@test "the README's first command works in a clone, and riegel outlives the clone" {
    local command
    command=$(grep -m 1 '^\./setup' "$ORIGIN/README.md")
    git clone -q "file://$ORIGIN" "$SCRATCH/checkout"
    cd "$SCRATCH/checkout"
    rm -rf /etc/apparmor.d
    run -0 --separate-stderr sh -c "$command"
    same "$output" 'Hello from the cell'
    same "$(git status --porcelain --ignored)" ''
    cd /
    rm -rf "$SCRATCH/checkout"
    runs_an_agent /usr/local/bin/riegel
}
