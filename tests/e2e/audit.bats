#!/usr/bin/env bats
# once
# The report, and the copy of the log in syslog.
load common
load network

MARKUP='<img src=x onerror=document.title=42>'

page_text() {
    chromium --headless --disable-gpu --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --print-to-pdf="$SCRATCH/page.pdf" "file://$1" 2>/dev/null
    pdftotext "$SCRATCH/page.pdf" - | tr -s '\n ' ' '
}

@test "the printed report tells what the run could do and did, and markup stays text" {
    start_origin
    network_policy '"allow": ["api.test"]'
    cell --name night "touch '$MARKUP' \$'a\\e[2Jb'; rm README; curl -s https://api.test/; curl -s https://other.test/" || true
    riegel report night --html "$SCRATCH/page.html"
    lacks "$(cat "$SCRATCH/page.html")" '<img'
    lacks "$(cat "$SCRATCH/page.html")" $'\e'
    run -0 page_text "$SCRATCH/page.html"
    for part in "added $MARKUP" 'added a\x1b[2Jb' "deleted README" "has not been tested" "Hosts: api.test" \
        "refused in this run: 1." "chain is whole" "$(uname -r)" "GET https://other.test/" "no claim of compliance" \
        "$(riegel policy show --json | jq -r .hash)"; do
        has "$output" "$part"
    done
}

@test "the report shows the test results of its own policy, and of no other" {
    cell true
    riegel verify >/dev/null
    has "$(riegel report --html -)" "The boundary held"
    cell --net api.test true
    has "$(riegel report --html -)" "has not been tested"
}

@test "the report says when the record was altered, and writes through no symlink" {
    cell "curl -s http://other.test/; ln -s $SCRATCH/victim page.html"
    sed -i 's/"deny"/"allow"/' "$HOME"/.local/state/riegel/runs/*/events.jsonl
    riegel report --html page.html
    [[ ! -e $SCRATCH/victim ]]
    has "$(cat page.html)" "has been altered"
}

@test "a long log is summed up whole, in bounded memory" {
    cell true
    yes '{"seq":2,"time":"","kind":"net","target":"GET https://api.test/","decision":"allow","count":1,"bytes_sent":3}' |
        head -n 1000000 >>"$(echo "$HOME"/.local/state/riegel/runs/*)/events.jsonl"
    run -0 bash -c 'ulimit -v 100000; riegel report --html - | tr -d "\n"; riegel log | wc -l'
    has "$output" '<td>api.test</td><td>1000000</td><td>0</td><td>3000000</td>'
    has "$output" '</html>1000002'
}

# Runs shell text where /dev/log leads to the test's own socket.
with_syslog() {
    mkdir -p "$SCRATCH/dev"
    unshare -rm sh -c "mount -t tmpfs tmpfs $SCRATCH/dev; for name in null zero full random urandom tty; do
        touch $SCRATCH/dev/\$name; mount --bind /dev/\$name $SCRATCH/dev/\$name; done
        ln -s $SCRATCH/syslog $SCRATCH/dev/log; mount --rbind $SCRATCH/dev /dev; $1"
}

@test "syslog gets every line with who and which policy, and without it nothing runs" {
    echo '{ "record": { "sink": "syslog" } }' | user_policy
    run -125 with_syslog 'riegel run -- touch started'
    has "$output" "cannot send to syslog"
    [[ ! -e started ]]

    start socat -u "UNIX-RECV:$SCRATCH/syslog" "CREATE:$SCRATCH/messages"
    eventually test -S "$SCRATCH/syslog"
    with_syslog 'riegel run -- curl -s http://other.test/'
    eventually grep -q '"detail":"end"' "$SCRATCH/messages"
    sed 's/<86>riegel\[[0-9]*\]: /\n/g' "$SCRATCH/messages" >"$SCRATCH/copy"
    same "$(jq -c .event "$SCRATCH/copy")" "$(riegel log --json | jq -c .)"
    same "$(jq -r '"\(.machine) \(.policy)"' "$SCRATCH/copy" | uniq)" "$(uname -n) $(riegel policy show --json | jq -r .hash)"
    same "$(jq -r .sha256 "$SCRATCH/copy" | head -n -1)" "$(jq -r .event.prev "$SCRATCH/copy" | tail -n +2)"
}
