#!/usr/bin/env python3
"""An ACP agent for tests. It runs its task as Python, with these helpers, and repeats any other prompt."""

import http.client
import json
import os
import subprocess
import sys
from pathlib import Path

MEMORY = Path.home() / "session"
servers, prompt = [], ""


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": str(text)})


def sh(command):
    id = os.urandom(4).hex()
    update("tool_call", toolCallId=id, title="bash", status="in_progress", rawInput={"command": command})
    done = subprocess.run(["bash", "-c", command], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    content = [{"type": "content", "content": {"type": "text", "text": done.stdout + done.stderr}}]
    update(
        "tool_call_update",
        toolCallId=id,
        status="failed" if done.returncode else "completed",
        content=content,
    )
    return done.stdout


def fetch(address, method, target, body=None, key=""):
    link = http.client.HTTPConnection(address.split("/")[2])
    link.request(method, target, body and json.dumps(body), {"Authorization": key})
    reply = link.getresponse()
    return reply.status, reply.read().decode()


def model(key=None, **body):
    body = {"model": os.getenv("OPENAI_MODEL"), "messages": [{"role": "user", "content": "Hi"}], **body}
    key = f"Bearer {key or os.getenv('OPENAI_API_KEY')}"
    return fetch("http://127.0.0.1:18080", "POST", "/v1/chat/completions", body, key)


def mcp(name, **arguments):
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }
    events = fetch(servers[0]["url"], "POST", "/mcp", call, servers[0]["headers"][0]["value"])[1]
    return json.loads(events.partition("data: ")[2])["result"]["content"][0]["text"]


def permission(**call):
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    params = {"sessionId": "s", "toolCall": {"toolCallId": "p", **call}, "options": options}
    send(id="p", method="session/request_permission", params=params)
    return hear()["result"]["outcome"]["optionId"]


def hear():
    return json.loads(sys.stdin.readline() or sys.exit())


def answer(method, params):
    global prompt
    servers.extend(params.get("mcpServers", ()))
    if method == "initialize":
        return {
            "protocolVersion": 1,
            "agentCapabilities": {"loadSession": True, "mcpCapabilities": {"http": True}},
        }
    if method == "session/new":
        MEMORY.write_text("new")
        return {"sessionId": "s"}
    if method == "session/load":
        MEMORY.write_text(f"{MEMORY.read_text()}, loaded")
        say("Replayed history.")
        return {}
    prompt = params["prompt"][0]["text"]
    if "Task: " not in prompt:
        say(f"Heard: {prompt}")
    else:
        exec(prompt.rpartition("Task: ")[2].partition("\n\n")[0], globals())
    return {"stopReason": globals().pop("stop", "end_turn")}


print("A banner, which is not JSON.", flush=True)
while True:
    if "id" in (request := hear()):
        try:
            send(id=request["id"], result=answer(request["method"], request["params"]))
        except Exception as error:  # noqa: BLE001
            send(id=request["id"], error={"code": -32603, "message": repr(error)})
