#!/usr/bin/env bats
# Under ./test --sanitize, a report from any riegel process reaches the test.
load common

setup() {
    common_setup
    is_sanitized || skip 'this build has no sanitizers'
}

ADDRESS='((void (*)(long))__asan_report_load1)(16)'
UNDEFINED='((void (*)(void *))__ubsan_handle_builtin_unreachable)(((void *(*)(long, long))calloc)(1, 64))'

reported() {
    has "$(take_sanitizer_reports)" "$1"
    truncate -s 64K "$SANITIZER_LOG"
}

@test "the supervisor, the first process and the gateway are heard" {
    ((EUID == 0)) || skip 'only root can debug a shielded process'
    local name call
    for name in riegel riegel-cell riegel-gateway; do
        for call in "$ADDRESS/ERROR: AddressSanitizer" "$UNDEFINED/runtime error"; do
            rm -f begun
            start riegel run -- sh -c 'touch begun; sleep 600' 2>/dev/null
            eventually test -e begun
            run gdb -batch -readnever -iex 'set sysroot /' -ex "call ${call%/*}" "/mnt/build/$name" "$(pgrep -n -x "$name")"
            wait $! || true
            reported "${call#*/}"
        done
    done
}

@test "riegel inside a cell is heard" {
    run cell "gdb -batch -readnever -ex 'break main' -ex run -ex 'call $ADDRESS' /run/riegel/bin/riegel"
    reported 'ERROR: AddressSanitizer'
}
