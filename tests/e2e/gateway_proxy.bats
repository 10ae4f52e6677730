#!/usr/bin/env bats
# Company networks: a proxy before the gateway, clients that want one, and `doctor --net`.

load common
load network

setup() {
    common_setup
    start_origin https:127.0.0.1:443 http:127.0.0.1:80 tcp:127.0.0.1:2201
}

# Squid on port 3128, which alone knows the names, and wants the password "p@ss word".
start_squid() {
    local dir=$SCRATCH/squid
    mkdir -m 777 "$dir"
    chmod 755 "$SCRATCH"
    echo "127.0.0.1 ${ORIGIN_NAMES[*]}" >"$dir/hosts"
    echo "alice:$(openssl passwd -apr1 'p@ss word')" >"$dir/users"
    cat >"$dir/conf" <<END
http_port 127.0.0.1:3128
auth_param basic program /usr/lib/squid/basic_ncsa_auth $dir/users
acl known proxy_auth REQUIRED
http_access allow known
hosts_file $dir/hosts
logformat short %rm %ru %un
access_log stdio:$dir/log short
cache_log /dev/null
cache deny all
pid_filename none
netdb_filename none
pinger_enable off
visible_hostname proxy.test
shutdown_lifetime 0 seconds
END
    start squid -N -n "t$RANDOM" -f "$dir/conf" 2>/dev/null
    eventually listens_on 3128
    PROXY=http://alice:p%40ss%20word@127.0.0.1:3128
}

proxy_saw() { grep -qF "$1" "$SCRATCH/squid/log"; }

teardown() {
    common_teardown && eventually eval '! listens_on 3128'
}

@test "the proxy in the user's environment carries what is allowed, and its password stays outside" {
    start_squid
    user_policy <<<'{ "network": { "allow": ["api.test", { "host": "git.test:2201", "protocol": "tcp" }] } }'
    https_proxy=$PROXY http_proxy=$PROXY SSL_CERT_FILE=$ORIGIN/ca.pem run -0 cell \
        'curl -sS https://api.test/a http://api.test/b https://other.test/c; head -1 </dev/tcp/git.test/2201
         env; cat /proc/*/environ 2>/dev/null | tr "\0" "\n"'
    has "$output" $'hello\nhello\nriegel denied'
    has "$output" greetings
    lacks "$output" alice
    lacks "$(riegel log --json; cat "$ORIGIN/requests.jsonl")" YWxpY2U
    eventually proxy_saw 'CONNECT api.test:443 alice'
    eventually proxy_saw 'GET http://api.test/b alice'
    eventually proxy_saw 'CONNECT git.test:2201 alice'
    run -1 proxy_saw other.test
}

@test "behind a proxy, a wrong password, an untrusted certificate and a dead proxy are each named" {
    start_squid
    user_policy <<<'{ "network": { "allow": ["api.test"] } }'
    for case in "$PROXY is not trusted" 'alice:x@127.0.0.1:3128 rejects the password' \
        '127.0.0.1:3128 wants a password' '127.0.0.1:3129 cannot connect to the proxy' \
        'socks5://127.0.0.1:1080 only http://'; do
        HTTPS_PROXY=${case%% *} run -0 cell 'curl -sSi https://api.test'
        has "$output" 'HTTP/2 502'
        has "$output" "${case#* }"
    done
    same "$(origin_saw)" ''
}

@test "a proxy that re-signs is trusted through the host's variables, and only then" {
    make_certificate "$SCRATCH/corp"
    cat >"$SCRATCH/proxy.js" <<'END'
const [corp, origin] = process.argv.slice(2), fs = require('fs'), https = require('https');
const inner = https.createServer({ cert: fs.readFileSync(`${corp}/server.pem`), key: fs.readFileSync(`${corp}/server.key`) },
    (req, res) => req.pipe(https.request({
        host: '127.0.0.1', servername: req.headers.host, ca: fs.readFileSync(`${origin}/ca.pem`),
        method: req.method, path: req.url, headers: { ...req.headers, via: 'corp' },
    }, (reply) => reply.pipe(res.writeHead(reply.statusCode, reply.headers)))));
require('http').createServer().on('connect', (req, socket) => {
    fs.appendFileSync(`${corp}/log`, `${req.url}\n`);
    if (req.headers['proxy-authorization'] !== `Basic ${btoa('alice:DECOY')}`) return socket.end('HTTP/1.1 407 No\r\n\r\n');
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    inner.emit('connection', socket);
}).listen(3128, '127.0.0.1');
END
    start node "$SCRATCH/proxy.js" "$SCRATCH/corp" "$ORIGIN"
    eventually listens_on 3128
    user_policy <<<'{ "network": { "allow": ["api.test"] } }'
    export HTTPS_PROXY=http://alice:DECOY@127.0.0.1:3128

    SSL_CERT_FILE=$ORIGIN/ca.pem run -0 cell 'curl -sS https://api.test/untrusted'
    has "$output" 'is not trusted'
    local variable
    for variable in SSL_CERT_FILE NODE_EXTRA_CA_CERTS; do
        run -0 env "$variable=$SCRATCH/corp/ca.pem" riegel run -- sh -c \
            'curl -sS https://api.test/a https://other.test/b; env; cat /proc/*/environ 2>/dev/null | tr "\0" "\n"'
        has "$output" $'hello\nriegel denied'
        lacks "$output" DECOY
    done
    same "$(origin_saw '"\(.url) \(.headers.via)"')" $'/a corp\n/a corp'
    same "$(sort -u "$SCRATCH/corp/log")" api.test:443
    run -1 grep -r DECOY "$HOME/.local/state/riegel"
}

@test "hosts on a bypass list go direct, and a variable cannot lead round the policy's proxy" {
    network_policy '"allow": ["api.test", "x.other.test"]'
    export https_proxy=127.0.0.1:3129 no_proxy=example.org,.other.test
    codes='curl -sS -o /dev/null -o /dev/null -w "%{http_code} " https://api.test https://x.other.test'
    same "$(cell "$codes")" '502 200 '
    network_policy '"allow": ["api.test", "x.other.test"], "proxy": { "url": "http://127.0.0.1:3129", "bypass": ["api.test"] }'
    same "$(cell "$codes")" '200 502 '
    network_policy '"allow": ["api.test", "x.other.test"], "proxy": { "url": "" }'
    same "$(cell "$codes")" '200 200 '
}

@test "a client that insists on a proxy gets the same rules from proxy.riegel.internal" {
    network_policy '"allow": [{ "host": "api.test", "methods": "read" }, { "host": "git.test:2201", "protocol": "tcp" }]'
    run -0 cell 'export all_proxy=http://proxy.riegel.internal
                 curl -sS https://api.test/a http://api.test/b
                 nc -dN -X connect -x proxy.riegel.internal:80 -w 1 git.test 2201
                 curl -sS -o /dev/null -w "%{http_code} " -d x https://api.test/c
                 curl -sS -o /dev/null -w "%{http_code} " http://other.test/d
                 curl -sS -o /dev/null -w "%{http_code} " -H "Host: other.test" http://api.test/e
                 curl -s -w "%{http_connect}" https://other.test:2201 || true'
    has "$output" $'hello\nhello\ngreetings\n403 403 403 403'
    same "$(origin_saw)" $'GET /a\nGET /b\nTCP null'
}

@test "a client that rejects private addresses works under network.public_addresses" {
    network_policy '"allow": ["api.test"]'
    cat >careful.py <<'END'
import ipaddress, socket, ssl, sys
for name in "api.test", "other.test":
    found = [info[4] for info in socket.getaddrinfo(name, 443, type=socket.SOCK_STREAM)]
    if not all(ipaddress.ip_address(address[0]).is_global for address in found):
        sys.exit("a private address")
    stream = ssl.create_default_context().wrap_socket(socket.create_connection(found[0]), server_hostname=name)
    stream.send(f"GET / HTTP/1.1\r\nHost: {name}\r\n\r\n".encode())
    print(stream.recv(12).split()[1].decode())
END
    run -1 cell 'python3 careful.py'
    has "$output" 'a private address'
    same "$(cell --set network.public_addresses=true 'python3 careful.py')" $'200\n403'
    same "$(origin_saw .sni)" api.test
}

@test "doctor --net shows each step, up to the one that fails" {
    network_policy '"allow": ["api.test", "api.test:8443"]'
    run -0 riegel doctor --net api.test
    has "$output" 'verified, HTTP/2'
    run -1 riegel doctor --net api.test:8443
    has "$output" 'Connection refused'
    run -1 riegel doctor --net other.test
    has "$output" 'riegel explain net other.test'
    https_proxy=127.0.0.1:3129 run -1 riegel doctor --net api.test
    has "$output" 'cannot connect to the proxy 127.0.0.1:3129'
    same "$(origin_saw)" ''
}
