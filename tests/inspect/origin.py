"""The server behind the tests of credentials, git, GraphQL, AWS and the model channel.

    origin.py FOLDER ADDRESS

It listens on ports 443 and 80 of a loopback address, and appends each request to FOLDER/log as a
line of JSON. A path below /guarded or a git repository needs the key in FOLDER/key.
"""

import base64
import gzip
import hashlib
import json
import os
import ssl
import struct
import subprocess
import sys
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
LOCK = threading.Lock()


def record(entry):
    with LOCK, open(FOLDER / "log", "a", encoding="utf-8") as log:
        log.write(json.dumps(entry) + "\n")


def expand(body):
    if body.startswith(b"\x1f\x8b"):
        return gzip.decompress(body)
    if body.startswith(b"\x28\xb5\x2f\xfd"):
        return subprocess.check_output(["zstd", "-dc"], input=body)
    return body


def read_chunks(stream):
    body = bytearray()
    while size := int(stream.readline().split(b";")[0], 16):
        body += stream.read(size + 2)[:size]
    while stream.readline().strip():
        pass
    return bytes(body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        try:
            super().handle()
        except (OSError, ValueError):
            pass  # The gateway cuts off a request that it refuses midway.

    def send(self, status, body=b"", headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def send_pieces(self, content_type, pieces):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            time.sleep(0.005)
        self.wfile.write(b"0\r\n\r\n")

    def has_key(self):
        given = self.headers.get("Authorization", "")
        if given.startswith("Basic "):
            given = base64.b64decode(given[6:]).decode().replace(":", " ")
        if given.split(" ")[-1] == (FOLDER / "key").read_text().strip():
            return True
        self.send(401, {"message": "bad key"}, {"WWW-Authenticate": 'Basic realm="test"'})
        return False

    def echo(self, form):
        """Gives the Authorization header back, in one of several ways."""
        given = self.headers.get("Authorization", "").encode()
        if form == "header":
            self.send(200, b"", {"X-Echo": given.decode()})
        elif form == "base64":
            self.send(200, base64.b64encode(given))
        elif form == "pieces":
            self.send_pieces("text/plain", [bytes([byte]) for byte in given])
        elif form in ("gzip", "br"):
            self.send(200, gzip.compress(given), {"Content-Encoding": form})
        else:
            self.send(200, given)

    def events(self):
        yield b"data: first\n\n"
        while not (FOLDER / "go").exists():
            time.sleep(0.01)
        yield b"data: second\n\n"

    def git(self, url, body):
        variables = {
            "PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(FOLDER / "git"),
            "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "test", "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path, "QUERY_STRING": url.query, "CONTENT_LENGTH": str(len(body)),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, check=False,
                                stdout=subprocess.PIPE).stdout
        head, _, reply = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        headers.pop("Content-Length", None)
        self.send(int(headers.pop("Status", "200")[:3]), reply, headers)

    def is_signed(self, raw):
        """Signs the request again with botocore, and compares."""
        from botocore.auth import S3SigV4Auth, SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        keys = json.loads((FOLDER / "aws").read_text())
        parts = self.headers["Authorization"].split()[1:]
        fields = dict(part.strip(", ").split("=") for part in parts)
        key_id, _, region, service, _ = fields["Credential"].split("/")
        names = fields["SignedHeaders"].split(";")
        request = AWSRequest(self.command, f"https://{self.headers['Host']}{self.path}",
                             {name: self.headers[name] for name in names}, raw)
        request.context["timestamp"] = self.headers["X-Amz-Date"]
        signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(
            Credentials(key_id, keys["SecretAccessKey"]), service, region)
        signer.headers_to_sign = lambda request: request.headers
        text = signer.string_to_sign(request, signer.canonical_request(request))
        stated = self.headers.get("X-Amz-Content-SHA256", "UNSIGNED")
        return (key_id == keys["AccessKeyId"]
                and self.headers.get("X-Amz-Security-Token") == keys.get("SessionToken")
                and ("SessionToken" in keys) == ("x-amz-security-token" in names)
                and ("UNSIGNED" in stated or stated == hashlib.sha256(raw).hexdigest())
                and signer.signature(text, request) == fields["Signature"])

    def aws(self, raw):
        if not self.is_signed(raw):
            self.send(403, b"<Error><Code>SignatureDoesNotMatch</Code></Error>")
        elif "list-type" in self.path:
            self.send(200, b"<ListBucketResult><KeyCount>0</KeyCount></ListBucketResult>")
        else:
            self.send(200, {"signed": True} if self.command == "POST" else b"")

    def read_frame(self):
        first, size = self.rfile.read(2)
        size &= 127
        if size > 125:
            size = int.from_bytes(self.rfile.read(2 if size == 126 else 8), "big")
        mask = self.rfile.read(4)
        return first, bytes(byte ^ mask[i % 4] for i, byte in enumerate(self.rfile.read(size)))

    def websocket(self):
        """Logs each message and echoes it; answers "key?" with the Authorization header."""
        proof = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept",
                         base64.b64encode(hashlib.sha1(proof.encode()).digest()).decode())
        self.end_headers()
        self.close_connection = True
        first = 0
        while first != 0x88:
            first, payload = self.read_frame()
            record({"method": "MESSAGE", "body": payload.decode("latin-1")})
            if payload == b"key?":
                payload = self.headers["Authorization"].encode()
            size = len(payload)
            head = (struct.pack("BB", first, size) if size < 126
                    else struct.pack("!BBH", first, 126, size) if size < 65536
                    else struct.pack("!BBQ", first, 127, size))
            self.wfile.write(head + payload)

    def answer(self):
        chunked = self.headers.get("Transfer-Encoding") == "chunked"
        size = int(self.headers.get("Content-Length", 0))
        raw = read_chunks(self.rfile) if chunked else self.rfile.read(size)
        if len(raw) < size:
            raise ValueError("the body was cut off")
        body = expand(raw)
        url = urllib.parse.urlsplit(self.path)
        is_git = ".git/" in url.path
        record({"method": self.command, "host": self.headers["Host"], "path": self.path,
                "headers": {name.lower(): value for name, value in self.headers.items()},
                "body": "" if is_git else body.decode("latin-1"),
                "sha256": hashlib.sha256(raw).hexdigest()})
        if (is_git or url.path.startswith("/guarded")) and not self.has_key():
            return
        if is_git:
            self.git(url, body)
        elif self.headers.get("Upgrade"):
            self.websocket()
        elif self.headers.get("Authorization", "").startswith("AWS4"):
            self.aws(raw)
        elif url.path.startswith("/echo/"):
            self.echo(url.path[len("/echo/"):])
        elif url.path == "/tools":
            self.send(200, (FOLDER / "tools").read_bytes())
        elif url.path == "/events":
            self.send_pieces("text/event-stream", self.events())
        elif url.path == "/redirect":
            self.send(302, b"", {"Location": url.query})
        else:
            self.send(200, {"data": {"ok": True}})

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer


def main():
    plain = ThreadingHTTPServer((sys.argv[2], 80), Handler)
    secure = ThreadingHTTPServer((sys.argv[2], 443), Handler)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(FOLDER / "cert.pem", FOLDER / "key.pem")
    secure.socket = tls.wrap_socket(secure.socket, True, do_handshake_on_connect=False)
    threading.Thread(target=plain.serve_forever, daemon=True).start()
    (FOLDER / "log").touch()
    secure.serve_forever()


main()
