// A server for the gateway's tests. It logs each request that reaches it as a line of JSON.
//
//   node origin.js FOLDER KIND:ADDRESS:PORT...
//
// KIND: https (HTTP/2 and 1.1), https1 (1.1 only), https2 (2 only), http, h2c, or tcp (greets, then
// echoes). FOLDER holds server.pem and server.key, gets requests.jsonl and ready, and may hold www/.
'use strict';
const crypto = require('crypto');
const fs = require('fs');
const http = require('http');
const http2 = require('http2');
const https = require('https');
const net = require('net');

const [folder, ...listeners] = process.argv.slice(2);
const log = (entry) => fs.appendFileSync(`${folder}/requests.jsonl`, JSON.stringify(entry) + '\n');
const describe = (req) => ({
    method: req.method, url: req.url, version: req.httpVersion, headers: req.headers,
    port: req.socket.localPort, peer: req.socket.remotePort, sni: req.socket.servername,
});
const waiting = [];

function sendBytes(res, left) {
    const block = Buffer.alloc(1 << 16, 'x');
    const pump = () => {
        while (left > 0) {
            const piece = block.subarray(0, Math.min(left, block.length));
            left -= piece.length;
            if (!res.write(piece)) return res.once('drain', pump);
        }
        res.end();
    };
    pump();
}

// By the first name of the path; `rest` is what follows it. These answer before the body is read.
const streaming = {
    echo: (req, res) => req.pipe(res),
    stall: () => {},
    early: (req, res) => res.writeHead(413).end('too large\n'),
    trailers(req, res) {
        res.writeHead(200, { 'content-type': 'application/grpc' });
        req.on('data', (data) => res.write(data));
        req.on('end', () => {
            res.addTrailers({ 'grpc-status': '0', 'x-seen': req.trailers['x-sum'] ?? 'none' });
            res.end();
        });
    },
};

const whole = {
    bytes: (req, res, rest) => sendBytes(res.setHeader('content-length', rest) ?? res, +rest),
    chunks: (req, res, rest) => sendBytes(res, +rest),
    status: (req, res, rest) => res.writeHead(+rest).end(),
    redirect: (req, res, rest) => res.writeHead(302, { location: decodeURIComponent(rest) }).end(),
    inspect: (req, res, rest, entry) => res.end(JSON.stringify(entry) + '\n'),
    spoof: (req, res) => res.writeHead(200, { 'riegel-denied': 'x', 'alt-svc': 'h3=":443"' }).end(),
    // The rest of the path is the whole HTTP/1 response.
    raw: (req, res, rest) => req.socket.end(decodeURIComponent(rest)),
    hints(req, res) {
        res.writeEarlyHints({ link: `</${req.headers['x-api-key'] ?? 'style'}>; rel=preload` });
        res.end('hello\n');
    },
    'only-http1'(req, res) {
        if (req.stream) return req.stream.close(http2.constants.NGHTTP2_HTTP_1_1_REQUIRED);
        res.end('hello\n');
    },
    // One event now, and the last one when /release is asked for.
    events(req, res) {
        res.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: first\n\n');
        waiting.push(res);
    },
    release(req, res) {
        waiting.splice(0).forEach((stream) => stream.end('data: last\n\n'));
        res.end();
    },
    broken(req, res) {
        res.write('data: first\n\n', () => setTimeout(() =>
            req.stream ? req.stream.destroy(new Error('broken')) : req.socket.destroy(), 100));
    },
    // Answers, and hangs up on the next request of this connection.
    stale(req, res) {
        req.socket.stale = true;
        res.end('fresh\n');
    },
};

function serve(req, res) {
    const entry = describe(req);
    const [, first, rest] = req.url.match(/^\/?([^/?]*)\/?([^?]*)/);
    req.on('error', () => {});
    req.stream?.on('error', () => {});
    if (req.socket.stale) return req.socket.destroy();
    if (Object.hasOwn(streaming, first)) {
        log(entry);
        return streaming[first](req, res);
    }
    const hash = crypto.createHash('sha256');
    Object.assign(entry, { length: 0, body: '' });
    req.on('data', (data) => {
        if (entry.length < 1 << 16) entry.body += data;
        entry.length += data.length;
        hash.update(data);
    });
    req.on('end', () => {
        log(Object.assign(entry, { sha256: hash.digest('hex'), trailers: req.trailers }));
        const file = `${folder}/www${decodeURIComponent(req.url.split('?')[0]).replace(/\/$/, '/index.html')}`;
        if (Object.hasOwn(whole, first)) return whole[first](req, res, rest, entry);
        if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return res.end('hello\n');
        if (file.endsWith('.html')) res.setHeader('content-type', 'text/html');
        fs.createReadStream(file).pipe(res);
    });
}

// Sends every WebSocket frame back as it came, without its mask.
function echoFrames(req, socket) {
    log(describe(req));
    const accept = crypto.createHash('sha1')
        .update(req.headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11').digest('base64');
    socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n' +
        `Sec-WebSocket-Accept: ${accept}\r\n\r\n`);
    let bytes = Buffer.alloc(0);
    socket.on('error', () => {}).on('end', () => socket.end()).on('data', (data) => {
        for (bytes = Buffer.concat([bytes, data]); bytes.length >= 6;) {
            const small = bytes[1] & 127;
            const head = small === 127 ? 10 : small === 126 ? 4 : 2;
            if (bytes.length < head + 4) return;
            const length = head === 2 ? small : bytes.readUIntBE(head === 4 ? 2 : 4, head === 4 ? 2 : 6);
            if (bytes.length < head + 4 + length) return;
            const payload = bytes.subarray(head + 4, head + 4 + length).map((b, i) => b ^ bytes[head + i % 4]);
            const frame = Buffer.concat([bytes.subarray(0, head), payload]);
            frame[1] &= 127;
            log({ opcode: frame[0] & 15, length, message: Buffer.from(payload).toString('utf8', 0, 1 << 16) });
            socket[(frame[0] & 15) === 8 ? 'end' : 'write'](frame);
            bytes = bytes.subarray(head + 4 + length);
        }
    });
}

function greet(socket) {
    log({ method: 'TCP', port: socket.localPort });
    socket.on('error', () => {}).write('greetings\n');
    socket.pipe(socket);
}

const tls = {
    cert: fs.readFileSync(`${folder}/server.pem`), key: fs.readFileSync(`${folder}/server.key`),
    maxHeaderSize: 1 << 17, maxSessionMemory: 1000,
};
const kinds = {
    https: () => http2.createSecureServer({ ...tls, allowHTTP1: true }, serve),
    https1: () => https.createServer(tls, serve),
    https2: () => http2.createSecureServer(tls, serve),
    http: () => http.createServer({ maxHeaderSize: 1 << 17 }, serve),
    h2c: () => http2.createServer(serve),
    tcp: () => net.createServer({ allowHalfOpen: true }, greet),
};

fs.appendFileSync(`${folder}/requests.jsonl`, '');
Promise.all(listeners.map((listener) => new Promise((resolve) => {
    const [, kind, host, port] = listener.match(/^(\w+):(.*):(\d+)$/);
    const server = kinds[kind]().on('upgrade', echoFrames);
    server.keepAliveTimeout = 600000;
    server.listen({ host, port: +port, backlog: 4096 }, resolve);
}))).then(() => fs.writeFileSync(`${folder}/ready`, ''));
