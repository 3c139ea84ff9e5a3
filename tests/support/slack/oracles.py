"""Checks that others wrote: Slack's own TypeScript types, and its method reference.

`.ci/install/slack-oracle.sh` installs the first, and the second lies in ../shared/specs. A machine that
lacks one goes without it, except in CI.
"""

import asyncio
import json
import os
import tempfile
from functools import cache
from pathlib import Path

from adapters.slack.manifest import SCOPES
from tests.support import ROOT

NODE = Path(__file__).with_name("oracle")
TSC = NODE / "node_modules/.bin/tsc"
METHODS = ROOT.parent / "shared/specs/slack-api-ref/methods"
NOT_IN_REFERENCE = {"conversations.history", "conversations.members", "response_url"}

_HEAD = """
import type * as S from "@slack/types";
type Block = Exclude<S.KnownBlock, S.PlanBlock> | (Omit<S.PlanBlock, "tasks"> & {tasks: S.TaskCardBlock[]});
type View = Omit<S.ModalView, "blocks"> | Omit<S.HomeView, "blocks">;
type Chunk = S.AnyChunk;
type Metadata = S.MessageMetadata;
"""
"""The types let any object pass as a task or as a view's block. These do not."""
_CHOICES = {"type", "style", "status", "align"}
_passed = set()


async def check(calls):
    if METHODS.exists() or os.getenv("CI"):
        for call in calls:
            check_arguments(call.method, call.arguments)
    if TSC.exists() or os.getenv("CI"):
        await check_types(typed for call in calls for typed in _typed(call.arguments))


@cache
def reference(method):
    return json.loads((METHODS / f"{method}.json").read_text())


def check_arguments(method, arguments):
    if method in NOT_IN_REFERENCE:
        return
    spec = reference(method)
    given = {"token", *arguments, *(["markdown_text"] if "chunks" in arguments else [])}
    assert set(spec["args"]["required"]) <= given <= set(spec["args"]["properties"]), (method, arguments)
    scopes = spec["scope"].get("bot")
    assert not scopes or set(scopes) & set(SCOPES), f"the manifest has no scope for {method}"


def _typed(arguments):
    blocks, view = arguments.get("blocks") or [], dict(arguments.get("view") or {})
    for block in (json.loads(blocks) if isinstance(blocks, str) else blocks) + view.pop("blocks", []):
        yield "Block", block
    yield from (("Chunk", chunk) for chunk in arguments.get("chunks") or ())
    yield from (
        (name, value) for name, value in (("View", view), ("Metadata", arguments.get("metadata"))) if value
    )


def _shape(node, key=""):
    """Types cannot tell one text from another, nor a repeated item from one, so equal shapes are checked once."""
    if isinstance(node, dict):
        return {name: _shape(value, name) for name, value in node.items()}
    if isinstance(node, list):
        return [json.loads(item) for item in sorted({json.dumps(_shape(item)) for item in node})]
    return "" if isinstance(node, str) and key not in _CHOICES else node


async def check_types(typed):
    new = sorted({f"{name} = {json.dumps(_shape(value))}" for name, value in typed} - _passed)
    if not new:
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "node_modules").symlink_to(NODE / "node_modules")
        Path(folder, "sent.ts").write_text(
            _HEAD + "".join(f"const v{n}: {line};\n" for n, line in enumerate(new))
        )
        options = ["--noEmit", "--strict", "--skipLibCheck", "--lib", "es5", "sent.ts"]
        tsc = await asyncio.create_subprocess_exec(TSC, *options, cwd=folder, stdout=asyncio.subprocess.PIPE)
        complaints, _ = await tsc.communicate()
    assert tsc.returncode == 0, complaints.decode()
    _passed.update(new)
