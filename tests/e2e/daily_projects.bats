#!/usr/bin/env bats
# once
# Whole projects, as a new user meets them: no policy beyond the first question and a flag.
load common
load network

CHROMIUM='chromium --headless --disable-gpu --disable-quic --no-first-run'
CHROMIUM+=' --disable-background-networking --disable-component-update --disable-sync --dump-dom'

# Serves a folder on the host's loopback, as the user's own registry.
serve() {
    start python3 -m http.server --bind 127.0.0.1 --directory "$1" "$2" 2>/dev/null >&2
    eventually listens_on "$2"
}

# Runs ./work.sh in a cell on a terminal, and says yes to the first question.
first_run() {
    cat >work.sh
    terminal_start "riegel run $* -- bash -e work.sh"
    terminal_shows 'Enter for none'
    terminal_keys y Enter
}

# A build may take longer than one wait.
ends_well() {
    eventually terminal_has '[exit' || eventually terminal_has '[exit' || true
    terminal_shows '[exit 0]'
    same "$(riegel log --denied --json)" ""
}

npm_registry() {
    mkdir -p "$SCRATCH/npm"
    cp /mnt/tools/husky-9.1.7.tgz "$SCRATCH/npm/"
    tar -xOf /mnt/tools/husky-9.1.7.tgz package/package.json | jq '{name, "dist-tags": {latest: .version},
        versions: {(.version): (. + {dist: {tarball: "http://localhost:4873/husky-9.1.7.tgz"}})}}' \
        >"$SCRATCH/npm/husky"
    echo '{ "name": "pnpm", "dist-tags": {}, "versions": {} }' >"$SCRATCH/npm/pnpm"
    serve "$SCRATCH/npm" 4873
    echo registry=http://localhost:4873/ >"$HOME/.npmrc"
}

postgres_on_host() {
    local programs=(/usr/lib/postgresql/*/bin)
    "${programs[0]}/initdb" --no-sync -A trust -D "$SCRATCH/db" >/dev/null
    start "${programs[0]}/postgres" -D "$SCRATCH/db" -h 127.0.0.1 -p 5432 -k "$SCRATCH" 2>/dev/null
    eventually psql -qh localhost postgres -c 'select 1' >/dev/null 2>&1
}

@test "a pnpm workspace with husky serves a page from the host's Postgres to the host's browser" {
    npm_registry
    postgres_on_host
    mkdir -p packages/{web,db} .husky
    echo 'packages: ["packages/*"]' >pnpm-workspace.yaml
    echo '{ "scripts": { "prepare": "husky" }, "devDependencies": { "husky": "9.1.7" } }' >package.json
    echo '{ "name": "db", "version": "1.0.0" }' >packages/db/package.json
    echo 'module.exports = q => require("child_process").execFileSync("psql", ["-Ath", "localhost", "postgres", "-c", q])' \
        >packages/db/index.js
    echo '{ "name": "web", "dependencies": { "db": "workspace:*" } }' >packages/web/package.json
    echo 'require("http").createServer((q, r) => q.url == "/quit" ? process.exit() :
        r.setHeader("content-type", "text/html").end("answer " + require("db")("select 6 * 7"))).listen(5173)' \
        >packages/web/server.js
    echo 'echo ran >hook-ran' >.husky/pre-commit
    echo node_modules >.gitignore

    first_run --forward 5432 <<'END'
pnpm install
git add -A
git commit -qm installed
pnpm --filter web exec node server.js
END
    terminal_shows 'port 5173 is at http://localhost:5173/'
    has "$($CHROMIUM http://localhost:5173/ 2>/dev/null)" "answer 42"
    same "$(cat hook-ran) $(git log -1 --format=%s)" "ran installed"
    same "$(riegel log --denied --json)" ""

    # The hooks that husky set up run on the host only once they are applied.
    curl -s localhost:5173/quit || true
    terminal_shows 'riegel apply'
    rm hook-ran
    git commit -q --allow-empty -m outside
    [[ ! -e hook-ran ]]
}

@test "a Python project makes a venv, installs from the user's index, and runs pytest" {
    mkdir -p "$SCRATCH"/{index/six7,wheel/six7-1.dist-info} "$HOME/.config/pip"
    echo 'ANSWER = 42' >"$SCRATCH/wheel/six7.py"
    printf 'Metadata-Version: 2.1\nName: six7\nVersion: 1\n' >"$SCRATCH/wheel/six7-1.dist-info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >"$SCRATCH/wheel/six7-1.dist-info/WHEEL"
    touch "$SCRATCH/wheel/six7-1.dist-info/RECORD"
    (cd "$SCRATCH/wheel" && python3 -m zipfile -c ../index/six7/six7-1-py3-none-any.whl ./*)
    serve "$SCRATCH/index" 4874
    printf '[global]\nindex-url = http://localhost:4874/\n' >"$HOME/.config/pip/pip.conf"
    echo six7 >requirements.txt
    printf 'import six7\n\ndef test_answer(tmp_path):\n    assert six7.ANSWER == 42\n' >test_it.py

    first_run <<'END'
python3 -m venv --system-site-packages .venv
. .venv/bin/activate
pip install -r requirements.txt
python -m pytest
END
    ends_well
    has "$(terminal_screen)" "1 passed"
}

@test "a Go module builds, and a second run finds the cache" {
    printf 'module example.test/app\n\ngo 1.19\n' >go.mod
    printf 'package main\n\nfunc main() { println("built", 6*7) }\n' >main.go
    first_run <<<'go build -v && ./app'
    ends_well
    has "$(terminal_screen)" $'example.test/app\nbuilt 42'
    same "$(cell 'rm app; go build -v 2>&1; ./app 2>&1')" "built 42"
    [[ ! -e $HOME/.cache/go-build ]]
}

@test "a Maven project compiles, with plugins from the user's mirror" {
    local plugins=/usr/share/maven-repo/org/apache/maven/plugins name versions
    serve /usr/share/maven-repo 4875
    mkdir -p "$HOME/.m2" src/main/java
    echo '<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf>
        <url>http://localhost:4875/</url></mirror></mirrors></settings>' >"$HOME/.m2/settings.xml"
    echo 'class App { public static void main(String[] a) { System.out.println("built " + 6 * 7); } }' \
        >src/main/java/App.java
    for name in maven-{resources,compiler}-plugin; do
        versions+="<plugin><artifactId>$name</artifactId>"
        versions+="<version>$(find "$plugins/$name" -name '3.*' -printf '%f\n' | sort -V | tail -n 1)</version></plugin>"
    done
    echo "<project><modelVersion>4.0.0</modelVersion><groupId>t</groupId><artifactId>app</artifactId>
        <version>1</version><properties><maven.compiler.release>11</maven.compiler.release></properties>
        <build><plugins>$versions</plugins></build></project>" >pom.xml

    first_run <<<'mvn -q -B compile 2>&1 | tail -n 20; java -cp target/classes App'
    ends_well
    has "$(terminal_screen)" "built 42"
}

@test "Chromium tests a page inside the cell" {
    echo '<script>document.write("answer " + 6 * 7)</script>' >index.html
    run -0 cell "python3 -m http.server 8000 2>/dev/null >&2 &
        until curl -so /dev/null localhost:8000; do sleep 0.1; done
        $CHROMIUM http://localhost:8000/"
    has "$output" "answer 42"
}

@test "a Go build changes nothing in the real home" {
    printf 'module example.test/app\n\ngo 1.19\n' >go.mod
    printf 'package main\n\nfunc main() {}\n' >main.go
    home_files() { find "$HOME" \( -path "$WS" -o -path "$HOME/.local/state/riegel" \) -prune -o ! -type d -printf '%p %C@\n'; }
    local before
    before=$(home_files)
    cell 'go build'
    same "$(home_files)" "$before"
    go build
    [[ $(home_files) != "$before" ]]
}
