#!/usr/bin/env bats
# once
load common

@test "the committed schema is current" {
    # To renew it: build/riegel policy schema >docs/policy.schema.json
    riegel policy schema | diff -u /mnt/source/docs/policy.schema.json -
}

@test "a real validator and the parser agree on good and bad policies" {
    riegel policy schema | /usr/bin/python3 /mnt/source/tests/schema/agree.py
}
