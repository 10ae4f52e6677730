#!/usr/bin/env bats
# once
# Git and GraphQL rules, with git's own server and with gh.
# shellcheck disable=SC2016 # Variables in single quotes are the cell's.

load common
load inspect

# Two repositories on git.test, and a rule for one.
git_setup() {
    git branch old
    git branch agent/old
    for name in app secret; do
        git clone -q --bare . "$ORIGIN/git/acme/$name.git"
    done
    git remote add origin https://git.test/acme/app.git
    policy "{network: {allow: [{host: \"git.test\", git:
        {repos: [\"acme/app\"], push: [\"refs/heads/agent/**\"]}}]},
        credentials: {TOKEN: {from: {env: \"REAL\"}, hosts: [\"git.test\"]}}}"
    git commit -q --allow-empty -m second
}

remote_refs() {
    git -C "$ORIGIN/git/acme/app.git" for-each-ref --format='%(refname:short) %(subject)'
}

@test "clone and a push of 5 MB work with the placeholder as the password" {
    git_setup
    run -0 cell 'git clone -q "https://me:$TOKEN@git.test/acme/app.git" /tmp/app && cd /tmp/app &&
        head -c 5000000 /dev/urandom >large && git add large && git commit -qm large &&
        git push -q origin HEAD:agent/large && git clone -q -b agent/large git@git.test:acme/app.git /tmp/back &&
        cmp large /tmp/back/large'
    has "$(remote_refs)" "agent/large large"
    unrecorded "$REAL"
}

@test "a forbidden ref is rejected with the reason, and takes the whole push with it" {
    git_setup
    local before
    before=$(remote_refs)
    for otherwise in ask deny; do
        run -1 cell --set "network.otherwise=$otherwise" 'git push origin HEAD:agent/fine HEAD:main'
        has "$output" "[remote rejected] HEAD -> main (riegel: the rules for git.test do not allow"
        has "$output" "HEAD -> agent/fine (riegel: not sent"
    done
    head -c 3000000 /dev/urandom >large
    git add large
    git commit -qm large
    run -1 cell 'git push origin HEAD:refs/tags/v1'
    has "$output" "[remote rejected] HEAD -> v1"
    same "$(remote_refs)" "$before"
    has "$(riegel log --denied --json)" refs/tags/v1

    run -0 cell --net git.test 'git push -q origin HEAD:main'
    has "$(remote_refs)" "main large"
}

@test "deleting a ref needs its own permission" {
    git_setup
    run -1 cell 'git push origin :agent/old'
    has "$output" "deleting refs/heads/agent/old"
    has "$(remote_refs)" agent/old

    sed -i 's/"push":/"delete": true, "push":/' "$HOME/.config/riegel/policy.json"
    run -0 cell 'git push -q origin :agent/old && ! git push -q origin :old'
    same "$(remote_refs)" $'main first\nold first'
}

@test "another repository can be neither fetched nor pushed to" {
    git_setup
    run -0 cell 'git ls-remote ssh://git@git.test/acme/app.git &&
        ! git ls-remote git@git.test:acme/secret.git && ! git push git@git.test:acme/secret.git HEAD:agent/x'
    lacks "$(seen .path)" secret
}

@test "a push that riegel cannot read, or that has options, is refused" {
    git_setup
    git -C "$ORIGIN/git/acme/app.git" config receive.advertisePushOptions true
    run -1 cell 'git push -o merge_request.auto_merge origin HEAD:agent/x'
    has "$output" "push options"
    cat >slips <<'END'
push() { curl -sS -u "me:$TOKEN" --data-binary @- "$@" https://git.test/acme/app.git/git-receive-pack; }
line="$(git rev-parse HEAD~) $(printf %040d 0) refs/heads/old"
packet=$(printf '%04x%s0000' $((${#line} + 4)) "$line")
printf %s "$packet" | push
printf %s "$packet" | gzip | push -H 'Content-Encoding: gzip'
printf 0000%s "$packet" | push
printf %s "${packet:0:50}" | push
printf '000dpush-cert%s' "$packet" | push
END
    run -0 cell '. ./slips'
    lacks "$(seen .method)" POST
}

graphql_policy() {
    policy '{network: {allow: [{host: "api.github.com", graphql: {mutations: ["addComment"]}}]},
        credentials: {GH_TOKEN: {from: {env: "REAL"}, hosts: ["api.github.com"]}}}'
}

@test "gh can query, and make only the listed mutations" {
    graphql_policy
    run -0 cell 'gh api graphql -f query="{ viewer { login } }" &&
        gh api graphql -f id=1 -f query="mutation(\$id: ID!) { addComment(input: {id: \$id}) { id } }"'
    same "$(seen .headers.authorization | sort -u)" "token $REAL"
    run -1 cell 'gh api graphql -f query="mutation { addComment: deleteRepository { id } }"'
    has "$output" "the mutation deleteRepository"
    run -1 cell 'gh api -X POST gists'
    same "$(seen .path)" $'/graphql\n/graphql'
}

@test "a mutation cannot hide in a fragment, a batch, a form or an encoding" {
    graphql_policy
    cat >slips <<'END'
try() { curl -sS -o /dev/null -w '%{http_code}\n' "$@"; }
json() { try -H 'Content-Type: application/json' --data-binary "$@" https://api.github.com/graphql; }
json '{"query": "mutation { addComment ...F } fragment F on Mutation { drop }"}'
json '[{"query": "{ a }"}, {"query": "mutation { drop }"}]'
json '{"query": "query A { a } mutation B { drop }", "operationName": "B"}'
json '{"query": "{ a }", "query": "mutation { drop }"}'
json '{"query": "{ a }", "documentId": "stored"}'
echo '{"query": "mutation { drop }"}' | gzip | json @- -H 'Content-Encoding: gzip'
try -H 'Content-Type: application/graphql' -d 'mutation { drop }' https://api.github.com/graphql
try -d '{"query": "{ a }", "operationName": "&query=mutation{drop}&"}' https://api.github.com/graphql
try -g --json '{"query": "{ a }"}' 'https://api.github.com/graphql?query=mutation{drop}'
try -g 'https://api.github.com/graphql?query=mutation{drop}'
END
    run -0 cell '. ./slips'
    same "$(grep -c ^403 <<<"$output")" 10
    same "$(seen .path)" ""

    run -0 cell --net api.github.com '. ./slips'
    same "$(grep -c ^200 <<<"$output")" 10
}

@test "under a read-only rule a query passes and a mutation does not" {
    policy '{}'
    run -0 cell --net-read api.test 'for query in "{ a }" "mutation { b }"; do
        curl -sS --json "{\"query\": \"$query\"}" https://api.test/graphql; done'
    same "$(seen .body)" '{"query": "{ a }"}'
}
