"""An MCP server over stdio that keeps notes for as long as its session lasts. It starts in a moment."""

import json
import sys

notes = []
for line in sys.stdin:
    match request := json.loads(line):
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
            reply = {"result": about | {"protocolVersion": version}}
        case {"method": "tools/list"}:
            reply = {"result": {"tools": [{"name": "note", "inputSchema": {"type": "object"}}]}}
        case {"method": "tools/call", "params": {"arguments": {"text": text}}}:
            notes.append(text)
            reply = {"result": {"content": [{"type": "text", "text": "".join(notes)}] if text else 7}}
        case _:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
