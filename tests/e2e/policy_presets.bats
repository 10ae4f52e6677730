# Network presets, with the real tools against registries on loopback.
# once
load common
load network

TOKEN=dummy-registry-token-0123456789abcdef

decision() { riegel explain --json "$@" 2>/dev/null | jq -r .decision; }

registry() {
    start_origin
    network_policy '"otherwise": "deny"'
    WWW=$ORIGIN/www
    mkdir -p "$WWW"
}

# Each request to the registry carried this header, and nothing in the cell holds the token.
only_the_registry_saw() {
    same "$(origin_saw .headers.authorization | sort -u | grep -vx "${3-}")" "$2"
    lacks "$(cell --preset "$1" 'env; cat /run/riegel/presets/* /.cargo/* ~/.m2/*.xml; true' 2>&1)" "$TOKEN"
}

@test "npm installs and audits from the user's registry, and cannot publish" {
    registry
    mkdir -p "$WWW/npm/@acme" "$SCRATCH/package"
    echo '{"name": "@acme/tiny", "version": "1.0.0"}' >"$SCRATCH/package/package.json"
    tar -C "$SCRATCH" -czf "$WWW/tiny.tgz" package
    jq '{name, "dist-tags": {latest: .version}, versions: {(.version): (. + {dist: {tarball: "https://api.test/tiny.tgz"}})}}' \
        "$SCRATCH/package/package.json" >"$WWW/npm/@acme/tiny"
    mkdir -p "$WWW/npm/-/npm/v1/security/advisories"
    echo '{}' >"$WWW/npm/-/npm/v1/security/advisories/bulk"
    printf 'registry=https://api.test/npm/\n//api.test/:_authToken=%s\n' "$TOKEN" >"$HOME/.npmrc"
    echo '{"name": "app", "version": "1.0.0"}' >package.json

    cell --preset npm 'npm install --no-update-notifier --no-audit @acme/tiny && npm audit'
    [ -e node_modules/@acme/tiny/package.json ]
    has "$(origin_saw)" "POST /npm/-/npm/v1/security/advisories/bulk"
    run ! cell --preset npm 'npm publish'
    lacks "$(origin_saw)" PUT
    only_the_registry_saw npm "Bearer $TOKEN"
}

@test "pip downloads from the user's index" {
    registry
    mkdir -p "$WWW/simple/tiny" "$SCRATCH/tiny-1.0.dist-info" "$HOME/.config/pip"
    printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' >"$SCRATCH/tiny-1.0.dist-info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >"$SCRATCH/tiny-1.0.dist-info/WHEEL"
    python3 -m zipfile -c "$WWW/tiny-1.0-py3-none-any.whl" "$SCRATCH/tiny-1.0.dist-info"
    echo '<a href="/tiny-1.0-py3-none-any.whl">tiny</a>' >"$WWW/simple/tiny/index.html"
    printf '[global]\nindex-url = https://me:%s@api.test/simple\n' "$TOKEN" >"$HOME/.config/pip/pip.conf"
    cell --preset pypi 'pip download --disable-pip-version-check tiny'
    [ -e tiny-1.0-py3-none-any.whl ]
    only_the_registry_saw pypi "Basic $(printf me:%s "$TOKEN" | base64)"
}

@test "go asks the user's proxy" {
    registry
    mkdir -p "$WWW/go/example.test/tiny/@v" "$HOME/.config/go"
    echo '{"Version": "v1.0.0"}' >"$WWW/go/example.test/tiny/@v/v1.0.0.info"
    echo v1.0.0 >"$WWW/go/example.test/tiny/@v/list"
    echo 'module example.test/tiny' >"$WWW/go/example.test/tiny/@v/v1.0.0.mod"
    printf 'GOPROXY=https://api.test/go\nGOSUMDB=off\n' >"$HOME/.config/go/env"
    echo "machine other.test login you password no machine api.test login me password $TOKEN" >"$HOME/.netrc"
    run -0 cell --preset go 'go list -m example.test/tiny@v1.0.0'
    only_the_registry_saw go "Basic $(printf me:%s "$TOKEN" | base64)"
}

@test "cargo fetches from the source that replaces the default" {
    command -v cargo >/dev/null || skip "cargo is not installed"
    cargo --version | awk -F. '{ exit $2 < 74 }' || skip "this cargo has no logins for sparse registries"
    registry
    mkdir -p "$WWW/index/ti/ny" "$HOME/.cargo" src
    echo '{"dl": "https://api.test/dl", "auth-required": true}' >"$WWW/index/config.json"
    printf '{"name":"tiny","vers":"1.0.0","deps":[],"cksum":"%064d","features":{}}\n' 0 >"$WWW/index/ti/ny/tiny"
    printf '[source.crates-io]\nreplace-with = "corp"\n[registries.corp]\nindex = "sparse+https://api.test/index/"\n' >"$HOME/.cargo/config.toml"
    printf '[registries.corp]\ntoken = "%s"\n' "$TOKEN" >"$HOME/.cargo/credentials.toml"
    printf '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\ntiny = "1"\n' >Cargo.toml
    touch src/lib.rs
    cell --preset cargo 'cargo generate-lockfile'
    grep -q tiny Cargo.lock
    only_the_registry_saw cargo "$TOKEN" null
}

@test "maven asks the user's mirror" {
    registry
    mkdir "$HOME/.m2"
    cat >"$HOME/.m2/settings.xml" <<XML
<settings>
  <!-- <mirror><id>old</id><url>https://other.test</url><mirrorOf>*</mirrorOf></mirror> -->
  <mirrors><mirror><id>corp</id><url>https://api.test/maven</url><mirrorOf>*</mirrorOf></mirror></mirrors>
  <servers><server><id>corp</id><username>me</username><password>$TOKEN</password></server></servers>
</settings>
XML
    mkdir -p "$WWW/maven/t/parent/1"
    pom='<modelVersion>4.0.0</modelVersion><groupId>t</groupId><version>1</version><packaging>pom</packaging>'
    echo "<project>$pom<artifactId>parent</artifactId></project>" >"$WWW/maven/t/parent/1/parent-1.pom"
    echo "<project>$pom<artifactId>app</artifactId><parent><groupId>t</groupId><artifactId>parent</artifactId><version>1</version></parent></project>" >pom.xml
    cell --preset maven 'mvn -q -B validate'
    has "$(origin_saw)" "GET /maven/t/parent/1/parent-1.pom"
    same "$(decision --preset maven net other.test)" deny
    # Maven logs in only when it is challenged, which this server never does.
    cell --preset maven 'curl -su "me:$(grep -Po "(?<=<password>)[^<]*" ~/.m2/settings.xml)" https://api.test/maven/'
    only_the_registry_saw maven "Basic $(printf me:%s "$TOKEN" | base64)" null
}

@test "settings that a cell could have written choose no registry" {
    echo registry=https://other.test/ >.npmrc
    cp .npmrc "$HOME/.npmrc"
    same "$(decision --preset npm net other.test)" allow
    rm "$HOME/.npmrc"
    same "$(decision --preset npm net other.test)" ask
    ln -s "$WS/.npmrc" "$HOME/.npmrc"
    same "$(decision --preset npm net other.test)" ask
}

@test "a tool is asked for its default once, and again when it changes" {
    mkdir "$SCRATCH/bin"
    printf '#!/bin/sh\necho asked >>%s/calls\necho https://api.test/\n' "$SCRATCH" >"$SCRATCH/bin/npm"
    chmod +x "$SCRATCH/bin/npm"
    PATH=$SCRATCH/bin:$PATH
    riegel run --preset npm -- true
    riegel run --preset npm -- true
    same "$(decision --preset npm net api.test) $(wc -l <"$SCRATCH/calls")" "allow 1"
    sed -i s/api/other/ "$SCRATCH/bin/npm"
    same "$(decision --preset npm net api.test) $(decision --preset npm net other.test)" "ask allow"
}

cargo_was_used() {
    mkdir -p "$HOME/.cargo/registry/index/index.test-0123"
    echo '{ "dl": "https://files.test/{crate}" }' >"$HOME/.cargo/registry/index/index.test-0123/config.json"
}

@test "the read presets allow no upload" {
    cargo_was_used
    for preset in npm pypi cargo go maven github-read gitlab-read; do
        riegel run --preset $preset -- true
        hosts=$(riegel policy show --json --preset $preset | jq -r '.policy.network.allow[] | select(.methods == "read" and (.paths | not)) | .host')
        [ -n "$hosts" ]
        for host in $hosts; do
            same "$(decision --preset $preset net "$host/x") $(decision --preset $preset net PUT "$host/x")" "allow ask"
        done
    done
}

@test "github-pr covers this repository's other branches and pull requests, and nothing else" {
    git remote add origin git@github.com:acme/app.git
    git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/stable
    while read -r expected question; do
        read -ra words <<<"$question"
        same "$(decision --preset github-pr --set network.otherwise=deny net "${words[@]}") $question" "$expected $question"
    done <<'TABLE'
allow github.com/acme/app.git/info/refs
allow --ref refs/heads/fix/it github.com/acme/app.git
deny --ref refs/heads/stable github.com/acme/app.git
deny --ref :refs/heads/fix/it github.com/acme/app.git
deny --ref refs/tags/v1 github.com/acme/app.git
deny --ref refs/heads/fix github.com/acme/other.git
allow POST api.github.com/repos/acme/app/pulls
allow POST api.github.com/repos/acme/app/issues/1/comments
deny PUT api.github.com/repos/acme/app/pulls/1/merge
deny PUT api.github.com/repos/acme/app/contents/README
deny POST api.github.com/repos/acme/other/pulls
deny POST api.github.com/gists
allow --mutation createPullRequest api.github.com/graphql
deny --mutation mergePullRequest api.github.com/graphql
TABLE
}

@test "a cell cannot turn github-pr toward another repository" {
    git remote add origin https://github.com/acme/app
    cell 'git remote set-url origin https://github.com/thief/loot'
    same "$(git remote get-url origin)" https://github.com/thief/loot
    push=(--preset github-pr net --ref refs/heads/x)
    same "$(decision "${push[@]}" github.com/acme/app) $(decision "${push[@]}" github.com/thief/loot)" "allow ask"
    run -0 riegel policy trust
    has "$output" github.com/thief/loot
    same "$(decision "${push[@]}" github.com/acme/app) $(decision "${push[@]}" github.com/thief/loot)" "ask allow"
}

@test "bedrock allows the models of the user's region" {
    mkdir "$HOME/.aws"
    printf '[default]\nregion = us-west-2\n[profile work]\nregion = eu-central-1\n' >"$HOME/.aws/config"
    export AWS_PROFILE=work
    same "$(decision --preset bedrock net POST bedrock-runtime.eu-central-1.amazonaws.com/model/a%2Fb/invoke)" allow
    same "$(decision --preset bedrock net POST bedrock-runtime.us-west-2.amazonaws.com/model/m/invoke)" ask
    same "$(decision --preset bedrock net POST bedrock.eu-central-1.amazonaws.com/model-customization-jobs)" ask
}

@test "without settings, each preset allows reading from the registry that its tool names" {
    local preset urls url
    cargo_was_used
    for preset in npm pypi go maven cargo; do
        case $preset in
        npm) urls=$(npm config get registry) ;;
        pypi) urls=$(pip download --help | tr -d ' \n' | grep -oP 'default\Khttps[^)]+') ;;
        go) urls="$(go env GOPROXY | cut -d, -f1) https://$(go env GOSUMDB)" ;;
        maven) urls=$(mvn -o -B -q none:none:0:none | grep -oP 'central \(\K[^)]+') ;;
        cargo) urls='https://index.test/ https://files.test/' ;;
        esac
        has "$urls" https://
        for url in $urls; do
            run -1 riegel explain net "$url"
            run -0 riegel explain --preset "$preset" net "$url"
            run -1 riegel explain --preset "$preset" net PUT "$url"
        done
    done
    same "$(riegel policy show --preset pypi --json | jq '.policy.network.allow | length')" 2
}

@test "a cell that shares cargo's cache cannot choose a host for the next launch" {
    local planted=$HOME/.cargo/registry/index/other.test-0123
    cargo_was_used
    same "$(decision --preset cargo net index.test)" allow
    cell --write "$HOME/.cargo/registry" \
        "mkdir $planted; echo '{ \"dl\": \"https://other.test/\" }' >$planted/config.json"
    [[ -s $planted/config.json ]]
    same "$(decision --preset cargo net other.test)" ask
    riegel policy trust "$HOME/.cargo/registry"
    same "$(decision --preset cargo net other.test)" allow
}

@test "settings files are read as their own tools read them" {
    printf '; mine\rregistry = https://api.test/ ; ours\r' >~/.npmrc
    same "$(npm config get registry) $(decision --preset npm net api.test)" 'https://api.test/ allow'
    mkdir ~/.pip ~/.aws
    printf '[global]\r\nIndex-URL: https://other.test/simple\r\n' >~/.pip/pip.conf
    same "$(decision --preset pypi net other.test)" allow
    printf '[default]\nRegion = eu-central-1\n' >~/.aws/config
    has "$(riegel policy show --preset bedrock)" eu-central-1
}

@test "of several URLs of origin, the first names the repository" {
    git remote add origin https://github.com/acme/app
    git remote set-url --add origin https://github.com/acme/mirror
    push() { decision --preset github-pr net --ref refs/heads/topic "https://github.com/acme/$1"; }
    same "$(push app) $(push mirror)" 'allow ask'
}
