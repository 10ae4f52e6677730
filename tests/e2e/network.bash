# shellcheck shell=bash
# Servers on loopback for the gateway to reach. Load after `common`.

ORIGIN_NAMES=(api.test other.test git.test x.other.test)

# make_certificate FOLDER [NAME...] makes a throwaway authority, ca.pem, and under it server.pem and
# server.key: for ORIGIN_NAMES, the given names, localhost and the loopback addresses.
make_certificate() {
    local dir=$1 names key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
    shift
    names=$(printf 'DNS:%s,' "${ORIGIN_NAMES[@]}" "$@")DNS:localhost,IP:127.0.0.1,IP:::1
    mkdir -p "$dir"
    openssl req -x509 "${key[@]}" -subj "/CN=Test CA ${dir##*/}" -keyout "$dir/ca.key" \
        -out "$dir/ca.pem" 2>/dev/null
    openssl req -x509 "${key[@]}" -subj /CN=server -CA "$dir/ca.pem" -CAkey "$dir/ca.key" \
        -addext "subjectAltName=$names" -addext basicConstraints=CA:FALSE \
        -keyout "$dir/server.key" -out "$dir/server.pem" 2>/dev/null
}

# start_origin [KIND:ADDRESS:PORT...] starts origin.js, by default on ports 443 and 80, with its
# files in $ORIGIN. For further names, call make_certificate "$SCRATCH/origin" NAME... first.
start_origin() {
    export ORIGIN=$SCRATCH/origin
    (($#)) || set -- https:127.0.0.1:443 http:127.0.0.1:80
    [[ -e $ORIGIN/server.pem ]] || make_certificate "$ORIGIN"
    rm -f "$ORIGIN/ready"
    start node /mnt/source/tests/e2e/origin.js "$ORIGIN" "$@"
    eventually test -e "$ORIGIN/ready"
}

# network_policy 'MEMBERS OF "network"' ['FURTHER TOP-LEVEL MEMBERS'] writes the user's policy, in
# which ORIGIN_NAMES lead to 127.0.0.1 and the throwaway authority is trusted.
network_policy() {
    local pins
    pins=$(printf '"%s": "127.0.0.1", ' "${ORIGIN_NAMES[@]}")
    user_policy <<<"{ \"network\": { \"ca\": [\"$SCRATCH/origin/ca.pem\"], \"hosts\": { $pins }, ${1-} }, ${2-} }"
}

# origin_saw [JQ FILTER] prints, for each request that reached the origin, "METHOD URL" or what the
# filter makes of {method, url, version, headers, body, length, sha256, port, peer, sni}.
origin_saw() {
    jq -r "select(.method) | ${1:-\"\(.method) \(.url)\"}" "$ORIGIN/requests.jsonl"
}

# direct CURL-ARGUMENT... is the control: curl on the host, with every name leading to 127.0.0.1.
direct() {
    curl -sS -m 30 --cacert "$ORIGIN/ca.pem" --connect-to ::127.0.0.1: "$@"
}

# net_events [JQ FILTER] prints the latest run's network events, as "DECISION TARGET" by default.
net_events() {
    riegel log --json | jq -r "select(.kind == \"net\") | ${1:-\"\(.decision) \(.target)\"}"
}

listens_on() { [[ -n $(ss -Hltn "sport = :$1") ]]; }
