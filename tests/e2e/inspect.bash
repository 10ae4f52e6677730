# shellcheck shell=bash
# Starts tests/inspect/origin.py for each test, and writes policies that lead to it.

export REAL=sk-decoy-R3alV4lu3Zx81Qp7LmVb45Tr90Yw
HOSTS=(api.test other.test git.test s3.test api.anthropic.com api.openai.com api.github.com)

setup() {
    common_setup
    ORIGIN=$SCRATCH/origin ADDRESS=127.1.$((RANDOM % 250)).$((RANDOM % 250 + 1))
    mkdir "$ORIGIN"
    local names
    names=$(printf ',DNS:%s' "${HOSTS[@]}")
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test \
        -addext "subjectAltName=${names#,}" -keyout "$ORIGIN/key.pem" -out "$ORIGIN/cert.pem" \
        2>/dev/null
    echo "$REAL" >"$ORIGIN/key"
    start /usr/bin/python3 /mnt/source/tests/inspect/origin.py "$ORIGIN" "$ADDRESS"
    eventually test -e "$ORIGIN/log"
}

# policy 'JQ OBJECT' writes the user's policy, with the test's hosts and authority added.
policy() {
    jq -n --arg address "$ADDRESS" --arg ca "$ORIGIN/cert.pem" --args \
        "{network: {ca: [\$ca], hosts: (\$ARGS.positional | map({(.): \$address}) | add)}} * $1" \
        "${HOSTS[@]}" | user_policy
}

# seen 'JQ FILTER' applies the filter to each request that the server got.
seen() {
    jq -rc "$1" "$ORIGIN/log"
}

# Fails if the value is in anything that riegel keeps.
unrecorded() {
    ! grep -rqF -- "$1" "$HOME/.local/state/riegel"
}
