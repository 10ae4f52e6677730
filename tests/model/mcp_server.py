#!/usr/bin/env python3
"""An MCP server on stdio with two tools, which only say that they were called."""

import json
import sys


def mcp_reply(request):
    parameters = request.get("params", {})
    results = {
        "initialize": {
            "protocolVersion": parameters.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "notes", "version": "1"},
        },
        "tools/list": {"tools": [
            {"name": name, "description": name, "inputSchema": {"type": "object", "properties": {}}}
            for name in ("read_note", "delete_note")
        ]},
        "tools/call": {"content": [{"type": "text", "text": f"called {parameters.get('name')}"}]},
    }
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] in results:
        return dict(reply, result=results[request["method"]])
    return dict(reply, error={"code": -32601, "message": "no such method"})


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            print(json.dumps(mcp_reply(message)), flush=True)
