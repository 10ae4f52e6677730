// Makes gRPC-style calls on one HTTP/2 connection, and waits for each echo before it sends more.
// usage: node duplex_client.js KEY
'use strict';
const { once } = require('events');
const http2 = require('http2');

async function call(session, type) {
    const stream = session.request({
        ':method': 'POST', ':path': '/trailers', 'content-type': type, te: 'trailers',
        authorization: `Bearer ${process.argv[2]}`,
    });
    for (const message of ['ping', 'sk-']) {
        stream.write(message);
        for (let echo = ''; echo !== message;) echo += (await once(stream, 'data'))[0];
    }
    stream.end();
    const [trailers] = await once(stream, 'trailers');
    console.log(trailers['grpc-status']);
}

const session = http2.connect('https://api.test');
Promise.all([call(session, 'application/grpc'), call(session, 'application/octet-stream')])
    .then(() => session.close());
