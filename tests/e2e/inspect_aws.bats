#!/usr/bin/env bats
# once
# Requests that the cell signs with placeholders reach a server that checks signatures.
# shellcheck disable=SC2016 # Variables in single quotes are the cell's.

load common
load inspect

KEY_ID=ASIADECOY0123456789X
SECRET=decoySecretKey0123456789+abcdefghijklmno
TOKEN=decoySessionToken0123456789abcdefghij==

# The server takes these keys, which are also what a credential_process prints.
server_keys() {
    jq -n '{Version: 1, AccessKeyId: $ARGS.positional[0], SecretAccessKey: $ARGS.positional[1]} +
        if $ARGS.positional[2] then {SessionToken: $ARGS.positional[2]} else {} end' \
        --args "$@" >"$ORIGIN/aws"
    policy '{network: {allow: ["s3.test"]}, env: {set: {AWS_ENDPOINT_URL: "https://s3.test"}},
        credentials: {AWS_ACCESS_KEY_ID: {type: "aws", hosts: ["s3.test"]}}}'
    mkdir -p "$HOME/.aws"
}

SIGNED_CURL='signed() { curl -sS --aws-sigv4 aws:amz:eu-west-1:lambda \
    -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" "$@"; }; '

@test "the AWS CLI uploads, lists and invokes with temporary keys that it never sees" {
    [[ -x /mnt/tools/aws/bin/aws ]] || skip "the AWS CLI is not installed"
    server_keys "$KEY_ID" "$SECRET" "$TOKEN"
    head -c 3000000 /dev/urandom >large
    AWS_ACCESS_KEY_ID=$KEY_ID AWS_SECRET_ACCESS_KEY=$SECRET AWS_SESSION_TOKEN=$TOKEN \
        AWS_REGION=eu-west-1 run -0 cell --read /mnt/tools/aws --env 'AWS_*' '
        aws() { /mnt/tools/aws/bin/python /mnt/tools/aws/bin/aws "$@"; }; env
        aws s3 cp --quiet large "s3://bucket/a b+c=d~é(1).bin" &&
        aws s3api list-objects-v2 --bucket bucket --prefix "a b/+&" --start-after "" &&
        aws lambda invoke --function-name name:alias --payload e30= /dev/stdout'
    has "$output" '"signed": true'
    for value in "$KEY_ID" "$SECRET" "$TOKEN"; do
        lacks "$output" "$value"
        unrecorded "$value"
    done
    same "$(seen 'select(.method == "PUT").headers["x-amz-content-sha256"]')" \
        STREAMING-UNSIGNED-PAYLOAD-TRAILER
}

@test "keys and the region come from a profile, and wrong keys fail at the server" {
    server_keys "$KEY_ID" "$SECRET"
    printf '[default]\naws_access_key_id = %s\naws_secret_access_key = wrong-secret-key\n' \
        "$KEY_ID" >"$HOME/.aws/credentials"
    printf '[work]\naws_access_key_id = %s\naws_secret_access_key = %s\n' "$KEY_ID" "$SECRET" \
        >>"$HOME/.aws/credentials"
    printf '[profile work]\nregion = eu-north-1\n' >"$HOME/.aws/config"
    AWS_PROFILE=work run -0 cell --read "$HOME/.aws" "$SIGNED_CURL"'
        echo "$AWS_REGION"; cat ~/.aws/credentials; signed -d body https://s3.test/'
    has "$output" eu-north-1
    has "$output" '"signed": true'
    lacks "$output" "$SECRET"
    run -0 cell "$SIGNED_CURL"'signed -d body https://s3.test/'
    has "$output" SignatureDoesNotMatch
}

@test "a credential_process runs at the first request, and again once its keys are refused" {
    server_keys "$KEY_ID" "$SECRET" "$TOKEN"
    printf '[default]\ncredential_process = sh -c "echo >>%s; cat %s"\n' "$SCRATCH/runs" \
        "$ORIGIN/aws" >"$HOME/.aws/config"
    cell true
    [[ ! -e $SCRATCH/runs ]]
    start cell "$SIGNED_CURL"'signed -d one https://s3.test/ >first
        until [[ -e rotated ]]; do sleep 0.05; done; signed -d two https://s3.test/ >second'
    local run=$!
    eventually grep -qs signed first
    server_keys "${KEY_ID/X/Y}" "new$SECRET" "new$TOKEN"
    touch rotated
    wait "$run"
    has "$(cat second)" '"signed": true'
}

@test "chunk-signed bodies, other accounts and their presigned URLs are refused by name" {
    server_keys "$KEY_ID" "$SECRET"
    AWS_ACCESS_KEY_ID=$KEY_ID AWS_SECRET_ACCESS_KEY=$SECRET run -0 cell "$SIGNED_CURL"'
        signed -d body -H "X-Amz-Content-SHA256: STREAMING-AWS4-HMAC-SHA256-PAYLOAD" https://s3.test/
        AWS_ACCESS_KEY_ID=AKIAATTACKER00000000 signed -d body https://s3.test/
        curl -sS -T README "https://s3.test/b/k?X-Amz-Credential=AKIAATTACKER00000000"'
    has "$output" "chunk-signed (STREAMING-AWS4-HMAC-SHA256-PAYLOAD)"
    same "$(grep -c "another account" <<<"$output")" 2
    same "$(seen .path)" ""
}
