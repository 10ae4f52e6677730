#!/usr/bin/env bats
# once
# Real clients, with no flag or setting of their own, against real servers.

load common
load network

setup() {
    common_setup
    ORIGIN_NAMES+=(api.github.com db.test)
    start_origin
    network_policy '"allow": ["api.test", "api.github.com", "git.test:8443", "api.test:50051",
                              { "host": "git.test:2222", "protocol": "tcp" }, { "host": "db.test:5433", "protocol": "tcp" }]'
}

@test "curl, wget, Python and Node trust the gateway" {
    run -0 cell 'curl -sS https://api.test; wget -qO- https://api.test
                 python3 -c "import urllib.request as r; print(r.urlopen(\"https://api.test\").read().decode(), end=\"\")"
                 node -e "fetch(\"https://api.test\").then(r => r.text()).then(t => console.log(t.trim()))"'
    same "$output" $'hello\nhello\nhello\nhello'
}

@test "curl, wget, Python and a static Go program trust it without any variable" {
    cat >main.go <<'END'
package main

import ("fmt"; "net/http")

func main() {
	reply, err := http.Get("https://api.test")
	if err != nil { panic(err) }
	fmt.Println(reply.Proto, reply.Status)
}
END
    CGO_ENABLED=0 go build -o client main.go
    run -0 cell './client; env -i ./client; env -i curl -sS https://api.test; env -i wget -qO- https://api.test
                 env -i python3 -c "import urllib.request as r; print(r.urlopen(\"https://api.test\").status)"'
    same "$output" $'HTTP/2.0 200 OK\nHTTP/2.0 200 OK\nhello\nhello\n200'
}

@test "Java trusts it through its own key store" {
    cat >Client.java <<'END'
import java.net.*;
import java.net.http.*;

class Client {
    public static void main(String[] arguments) throws Exception {
        var request = HttpRequest.newBuilder(URI.create("https://api.test")).build();
        System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
        new URL("https://api.test").openStream().transferTo(System.out);
    }
}
END
    run -0 cell 'env -i "$(command -v java)" Client.java'
    same "$output" $'hello\nhello'
}

@test "gh calls its API" {
    run -0 cell 'GH_TOKEN=dummy gh api /inspect -f title=x --jq .body'
    same "$output" '{"title":"x"}'
}

@test "npm installs a scoped package" {
    mkdir -p "$SCRATCH/package" "$ORIGIN/www/@acme"
    echo '{ "name": "@acme/tool", "version": "1.0.0" }' >"$SCRATCH/package/package.json"
    echo 'console.log("installed")' >"$SCRATCH/package/index.js"
    tar -C "$SCRATCH" -czf "$ORIGIN/www/tool.tgz" package
    jq '{ name, "dist-tags": { latest: .version }, versions: { (.version): (. + { dist: { tarball: "https://api.test/tool.tgz" } }) } }' \
        "$SCRATCH/package/package.json" >"$ORIGIN/www/@acme/tool"
    echo '{}' >package.json
    run -0 cell 'npm install -s --no-audit --registry https://api.test @acme/tool && node -r @acme/tool -e ""'
    same "$output" installed
}

@test "pip installs a wheel" {
    mkdir -p "$SCRATCH/wheel/tool-1.0.dist-info" "$ORIGIN/www/simple/tool"
    (
        cd "$SCRATCH/wheel"
        echo 'print("installed")' >tool.py
        printf 'Metadata-Version: 2.1\nName: tool\nVersion: 1.0\n' >tool-1.0.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >tool-1.0.dist-info/WHEEL
        touch tool-1.0.dist-info/RECORD
        python3 -m zipfile -c "$ORIGIN/www/tool-1.0-py3-none-any.whl" ./*
    )
    echo '<a href="/tool-1.0-py3-none-any.whl">tool</a>' >"$ORIGIN/www/simple/tool/index.html"
    run -0 cell 'python3 -m pip -q install --target lib -i https://api.test/simple tool && PYTHONPATH=lib python3 -m tool'
    has "$output" installed
}

@test "git clones and pushes through git http-backend" {
    git clone -q --bare . "$SCRATCH/served/app.git"
    git -C "$SCRATCH/served/app.git" config http.receivepack true
    cat >"$SCRATCH/backend.js" <<'END'
const [origin, root] = process.argv.slice(2), fs = require('fs');
require('https').createServer({ cert: fs.readFileSync(`${origin}/server.pem`), key: fs.readFileSync(`${origin}/server.key`) }, (req, res) => {
    const [path, query = ''] = req.url.split('?');
    req.pipe(require('child_process').execFile('git', ['http-backend'], { encoding: 'buffer', maxBuffer: 1e8, env: {
        ...process.env, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: '1', PATH_INFO: path, QUERY_STRING: query,
        REQUEST_METHOD: req.method, CONTENT_TYPE: req.headers['content-type'] ?? '',
    } }, (error, out) => {
        const end = out.indexOf('\r\n\r\n');
        res.setHeader('content-type', /Content-Type: (.*)/.exec(out.subarray(0, end))[1]).end(out.subarray(end + 4));
    }).stdin);
}).listen(8443, '127.0.0.1');
END
    start node "$SCRATCH/backend.js" "$ORIGIN" "$SCRATCH/served"
    eventually listens_on 8443
    run -0 cell 'set -e; git clone -q https://git.test:8443/app.git /tmp/app; cd /tmp/app
                 head -c 5000000 /dev/urandom >big; git add big; git commit -qm big; git push -q; git rev-parse HEAD'
    same "$output" "$(git -C "$SCRATCH/served/app.git" rev-parse main)"
}

@test "gRPC streams both ways, and an error keeps its status" {
    cat >rpc.py <<'END'
import concurrent.futures, grpc, sys
if len(sys.argv) > 1:
    server = grpc.server(concurrent.futures.ThreadPoolExecutor(), [grpc.method_handlers_generic_handler("t", {
        "Shout": grpc.stream_stream_rpc_method_handler(lambda words, _: (word.upper() for word in words)),
        "Fail": grpc.unary_unary_rpc_method_handler(lambda _, call: call.abort(grpc.StatusCode.NOT_FOUND, "gone")),
    })])
    pair = [open(f"{sys.argv[1]}/server.{kind}", "rb").read() for kind in ("key", "pem")]
    server.add_secure_port("127.0.0.1:50051", grpc.ssl_server_credentials([pair]))
    server.start()
    server.wait_for_termination()
channel = grpc.secure_channel("api.test:50051", grpc.ssl_channel_credentials())
print([word[:3] for word in channel.stream_stream("/t/Shout")(iter([b"one", b"two" * 500000]))])
try:
    channel.unary_unary("/t/Fail")(b"")
except grpc.RpcError as error:
    print(error.code(), error.details())
END
    start python3 rpc.py "$ORIGIN"
    eventually listens_on 50051
    run -0 cell 'python3 rpc.py'
    same "$output" $'[b\'ONE\', b\'TWO\']\nStatusCode.NOT_FOUND gone'
}

@test "ssh logs in through a tcp rule" {
    ((EUID != 0)) || skip "this sshd is set up to run as an ordinary user"
    ssh-keygen -q -t ed25519 -N '' -f "$SCRATCH/host"
    ssh-keygen -q -t ed25519 -N '' -f throwaway
    cp throwaway.pub "$SCRATCH/authorized"
    start "$(command -v sshd)" -D -f /dev/null -h "$SCRATCH/host" -o ListenAddress=127.0.0.1:2222 \
        -o "AuthorizedKeysFile=$SCRATCH/authorized" -o StrictModes=no -o PidFile=none -o 'ForceCommand=echo logged in'
    eventually listens_on 2222
    run -0 cell 'ssh -q -i throwaway -o BatchMode=yes -o StrictHostKeyChecking=no -p 2222 git.test true'
    same "$output" 'logged in'
}

@test "psql queries through a tcp rule and a forwarded port" {
    ((EUID != 0)) || skip "PostgreSQL does not run as root"
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -1)
    "$bin/initdb" -A trust --no-sync "$SCRATCH/db" >/dev/null
    start "$bin/postgres" -D "$SCRATCH/db" -h 127.0.0.1 -p 5433 -k '' -F 2>/dev/null
    eventually "$bin/pg_isready" -q -h 127.0.0.1 -p 5433
    run -0 cell --forward 5433 'for host in db.test localhost; do psql -At -h $host -p 5433 -c "select 6 * 7" postgres; done'
    same "$output" $'42\n42'
}
