#!/usr/bin/env bats
# The host signs commits and tags for a cell, and keeps the key.
load common

# The private key exists only in the agent, as with a hardware token.
ssh_signing() {
    mkdir "$HOME/.ssh"
    ssh-keygen -q -t ed25519 -N '' -f "$HOME/.ssh/key"
    export SSH_AUTH_SOCK=$SCRATCH/agent
    start ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null
    eventually ssh-add -q "$HOME/.ssh/key"
    rm "$HOME/.ssh/key"
    echo "test@example.org $(cat "$HOME/.ssh/key.pub")" >"$SCRATCH/signers"
    git config --global gpg.ssh.allowedSignersFile "$SCRATCH/signers"
    git config --global gpg.format ssh
    git config --global user.signingkey "$HOME/.ssh/key.pub"
    git config --global commit.gpgsign true
}

gpg_signing() {
    gpg -q --batch --passphrase '' --quick-generate-key 'Test User <test@example.org>' ed25519 3>&-
    STARTED+=("$(gpg-connect-agent 'getinfo pid' /bye | sed -n 's/^D //p')")
    git config --global commit.gpgsign true
}

signs_only_with_the_grant() {
    local before
    before=$(git rev-parse HEAD)
    run ! cell 'git commit -q --allow-empty -m refused'
    has "$output" --sign
    same "$(git rev-parse HEAD)" "$before"
    cell --sign 'git commit -q --allow-empty -m signed && git tag -s -m signed v1'
    git verify-commit HEAD
    git verify-tag v1
}

@test "an ssh key signs only with --sign, and its agent stays out of reach" {
    ssh_signing
    signs_only_with_the_grant
    run -2 cell --sign "SSH_AUTH_SOCK=$SSH_AUTH_SOCK ssh-add -l"
    ssh-add -l
}

@test "an ssh key may be given as text" {
    ssh_signing
    git config --global user.signingkey "key::$(cat "$HOME/.ssh/key.pub")"
    signs_only_with_the_grant
}

@test "a GPG key signs only with --sign, and cannot be read" {
    gpg_signing
    signs_only_with_the_grant
    run -2 cell --sign 'ls ~/.gnupg/private-keys-v1.d/*.key'
    ls "$HOME"/.gnupg/private-keys-v1.d/*.key
}

@test "the host signs nothing but commits and tags, and with no program of the cell's choice" {
    gpg_signing
    printf '#!/bin/sh\ntouch %s/ran\n' "$SCRATCH" | install /dev/stdin gpg
    git config gpg.program "$WS/gpg"
    export PATH=$WS:$PATH
    run -1 cell --sign 'echo "certificate version 0.1" | riegel-gpg --status-fd=2 -bsau x'
    has "$output" "only commits and tags"
    has "$(cell --sign 'git cat-file commit HEAD | riegel-gpg --status-fd=2 -bsau x')" "BEGIN PGP SIGNATURE"
    [[ ! -e $SCRATCH/ran ]]
}

@test "a key that the cell made itself needs no grant" {
    cell 'ssh-keygen -q -t ed25519 -N "" -f /tmp/key &&
        git -c gpg.format=ssh -c user.signingkey=/tmp/key.pub commit -q -S --allow-empty -m own'
    has "$(git cat-file commit HEAD)" "BEGIN SSH SIGNATURE"
}
