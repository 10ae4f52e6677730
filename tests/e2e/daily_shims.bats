#!/usr/bin/env bats
# Plain `claude` starts in a cell. A script stands in for the agent, to show where it ran.
load common

setup() {
    common_setup
    mkdir -p "$HOME/.local/bin"
    printf '%s\n' '#!/bin/sh' 'echo "run=${RIEGEL_RUN:+cell} last=$(eval echo "\${$#}")"; cat' \
        >"$HOME/.local/bin/claude"
    chmod +x "$HOME/.local/bin/claude"
    export PATH=$HOME/.local/bin:$PATH ANTHROPIC_API_KEY=sk-ant-api03-dummy
    SHIMS=$HOME/.local/share/riegel/shims
}

in_new_shell() { bash -c ". ~/.bashrc; $1" </dev/null; }

@test "after install the agent starts in a cell, and after remove all is as before" {
    printf 'alias a=b\n' >"$SCRATCH/bashrc"
    ln -s "$SCRATCH/bashrc" "$HOME/.bashrc"
    same "$(in_new_shell 'claude x')" "run= last=x"
    riegel shim install
    riegel shim install
    same "$(in_new_shell 'claude x')" "run=cell last=x"
    same "$(grep -c riegel "$SCRATCH/bashrc")" 1
    riegel shim remove
    same "$(cat "$HOME/.bashrc")" 'alias a=b'
    [[ -L $HOME/.bashrc && ! -e $HOME/.profile && ! -e $SHIMS ]]
}

@test "an editor's stdio protocol passes through a shim untouched" {
    riegel shim install
    head -c 100000 /dev/urandom >"$SCRATCH/frames"
    same "$("$SHIMS/claude" x <"$SCRATCH/frames" | tail -n +2 | cksum)" "$(cksum <"$SCRATCH/frames")"
}

@test "inside a cell the shims step aside, also behind a link" {
    riegel shim install
    mkdir "$HOME/links"
    ln -s "$SHIMS/claude" "$HOME/links/claude"
    PATH=$SHIMS:$HOME/links:$PATH run -0 cell --read "$SHIMS" "claude a </dev/null; $SHIMS/claude b </dev/null"
    same "$output" $'run=cell last=a\nrun=cell last=b'
}

@test "--system is for root, and reaches every login shell" {
    if ((EUID != 0)); then
        run -2 riegel shim install --system
        has "$output" "sudo riegel shim install --system"
        return
    fi
    run -0 unshare -m sh -c 'mount -t tmpfs tmpfs /usr/local/lib; riegel shim install --system
        bash -lc "command -v claude"; riegel shim remove --system; ls /etc/profile.d/riegel* || true'
    has "$output" $'\n/usr/local/lib/riegel/shims/claude\n'
    has "$output" "No such file"
}
