#!/usr/bin/env python3
"""Stands in for Anthropic, OpenAI, GitHub Copilot and Bedrock: server.py FOLDER

It serves TLS on 127.0.0.1:443 with FOLDER/{cert,key}.pem, and plain HTTP on port 8080. In FOLDER it
reads script.json and the accounts' files anew for each request, appends every request to
requests.jsonl, and makes the file `ready` once it listens.
"""

import base64
import hashlib
import json
import re
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import script
import wire
from accounts import ACCOUNT, Accounts
from mcp_server import mcp_reply

FOLDER = Path(sys.argv[1])
ACCOUNTS = Accounts(FOLDER)
LOG_LOCK = threading.Lock()

COPILOT_USER = {
    "login": "tester", "copilot_plan": "individual", "chat_enabled": True, "is_mcp_enabled": True,
    "endpoints": {"api": "https://api.individual.githubcopilot.com",
                  "telemetry": "https://telemetry.individual.githubcopilot.com"},
}
COPILOT_MODEL = {
    "id": "gpt-4.1", "name": "GPT-4.1", "object": "model", "model_picker_enabled": True,
    "is_chat_default": True, "policy": {"state": "enabled"},
    "supported_endpoints": ["/chat/completions"],
    "capabilities": {
        "type": "chat", "family": "gpt-4.1", "supports": {"tool_calls": True, "streaming": True},
        "limits": {"max_prompt_tokens": 128000, "max_context_window_tokens": 128000},
    },
}
CHATGPT_ACCOUNTS = {
    "default_account_id": ACCOUNT, "account_ordering": [ACCOUNT],
    "accounts": [{"id": ACCOUNT, "name": "test", "plan_type": "plus", "structure": "personal",
                  "workspace_backend_origin": "https://chatgpt.com",
                  "account_routing_override": "NO_CONSTRAINT"}],
}


def next_turn(tools, done):
    return script.next_turn(json.loads((FOLDER / "script.json").read_text()), tools, done)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except OSError:
            pass  # an agent that exits does not say goodbye

    def record(self, body):
        entry = dict(
            host=self.headers["Host"], method=self.command, path=self.path, body=body,
            headers={name.lower(): value for name, value in self.headers.items()},
            known=ACCOUNTS.knows(self.headers),
            results=script.tool_results(body) if isinstance(body, dict) else [],
        )
        with LOG_LOCK, (FOLDER / "requests.jsonl").open("a") as log:
            print(json.dumps(entry), file=log)

    def read_body(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers:
            size = int(self.rfile.readline(), 16)
            data += self.rfile.read(size)
            self.rfile.readline()
            if size == 0:
                break
        if "Content-Encoding" in self.headers:
            unpack = {"gzip": "gzip", "zstd": "zstd"}[self.headers["Content-Encoding"]]
            data = subprocess.run([unpack, "-dc"], input=data, stdout=subprocess.PIPE).stdout
        try:
            return json.loads(data)
        except ValueError:
            return data.decode("latin-1")

    def reply(self, content, status=200, kind="application/json"):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def refuse(self, status, kind):
        self.reply({"type": "error", "error": {"type": kind, "message": kind}}, status)

    def turn(self, body):
        turn = next_turn(script.offered_tools(body), len(script.tool_results(body)))
        return turn, body.get("model", "mock")

    def converse(self, body, events, whole):
        if body.get("stream"):
            self.reply(wire.server_sent(events(*self.turn(body))), kind="text/event-stream")
        else:
            self.reply(whole(*self.turn(body)))

    def messages(self, body):
        self.converse(body, wire.anthropic_events, wire.anthropic_message)

    def chat(self, body):
        self.converse(body, wire.chat_events, wire.chat_completion)

    def bedrock(self, body):
        events = wire.anthropic_events(*self.turn(body))
        self.reply(wire.aws_event_stream(events), kind="application/vnd.amazon.eventstream")

    def respond(self, body):
        if "Sec-WebSocket-Key" not in self.headers:
            self.converse(body, wire.responses_events,
                          lambda *turn: wire.responses_events(*turn)[-1]["response"])
        elif (FOLDER / "no-websocket").exists():
            self.refuse(426, "no WebSocket")
        else:
            self.respond_over_websocket()

    def respond_over_websocket(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Connection", "Upgrade")
        self.send_header("Upgrade", "websocket")
        self.send_header("Sec-WebSocket-Accept",
                         base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.end_headers()
        self.close_connection = True
        earlier = {}  # a request may hold only what is new since the response that it names
        for message in wire.websocket_messages(self.rfile):
            body = json.loads(message)
            self.record(body)
            tools, done = earlier.get(body.get("previous_response_id"), (set(), 0))
            tools, done = tools | script.offered_tools(body), done + len(script.tool_results(body))
            turn = next_turn(tools, done) if body.get("generate", True) else None
            events = wire.responses_events(turn, body.get("model"))
            earlier[events[0]["response"]["id"]] = tools, done
            for event in events:
                self.wfile.write(wire.websocket_frame(json.dumps(event).encode()))

    def token(self, body):
        tokens = ACCOUNTS.refresh(body, chatgpt=self.headers["Host"] == "auth.openai.com")
        self.reply(tokens or {"error": "invalid_grant"}, 200 if tokens else 400)

    def mcp(self, body):
        if self.command != "POST":
            self.refuse(405, "no stream")
        elif "id" in body:
            self.reply(mcp_reply(body))
        else:
            self.reply(b"", 202)

    # The end of a path, and the method that answers it or a fixed reply.
    ROUTES = {
        r"/messages": messages,
        r"/responses": respond,
        r"/chat/completions": chat,
        r"/invoke-with-response-stream": bedrock,
        r"/invoke": messages,
        r"/user-mcp": mcp,
        r"/count_tokens": {"input_tokens": 9},
        r"/models": {"object": "list", "data": [COPILOT_MODEL], "models": []},
        r"/models/session": {"selected_model": "gpt-4.1", "available_models": ["gpt-4.1"],
                             "session_token": "session", "expires_at": 4102444800},
        r"/copilot_internal/user": COPILOT_USER,
        r"/wham/accounts/check": CHATGPT_ACCOUNTS,
        r"/alpha/search": {"output": "a result from the web"},
    }

    def route(self):
        body = self.read_body()
        self.record(body)
        path = self.path.partition("?")[0]
        route = next((to for end, to in self.ROUTES.items() if re.search(end + "$", path)), None)
        if path.endswith("/oauth/token"):
            self.token(body)
        elif route is None:
            self.refuse(404, "not_found_error")
        elif not ACCOUNTS.knows(self.headers):
            self.refuse(401, "authentication_error")
        elif callable(route):
            route(self, body)
        else:
            self.reply(route)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = route


def main():
    plain = ThreadingHTTPServer(("127.0.0.1", 8080), Handler)
    secure = ThreadingHTTPServer(("127.0.0.1", 443), Handler)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(FOLDER / "cert.pem", FOLDER / "key.pem")
    secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=plain.serve_forever, daemon=True).start()
    (FOLDER / "ready").touch()
    secure.serve_forever()


main()
