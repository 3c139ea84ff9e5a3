"""What Discord refuses: bodies that break its OpenAPI description, the limits that it leaves out, and haste."""

import json
import os
import time
import zlib
from collections import deque
from functools import cache

import jsonschema_rs

from tests.support import ROOT, shared
from tests.support.discord.world import V2

SPEC = "specs/discord-api-spec/openapi.json"
CALLS_PER_SECOND = 50
CALLS_PER_BUCKET = 5


@cache
def _spec():
    """Without the description, which is not ours to ship, the other rules still hold. CI must have it."""
    if os.getenv("CI") or (ROOT.parent / "shared" / SPEC).exists():
        return json.loads(shared(SPEC).read_bytes())
    return None


@cache
def _validator(method, path):
    schema = _spec()["paths"][path][method.lower()]["requestBody"]["content"]["application/json"]["schema"]
    return jsonschema_rs.Draft202012Validator(schema | {"components": _spec()["components"]})


def spec_problem(method, path, body):
    if _spec() is None or _validator(method, path).is_valid(body):
        return None
    return str(next(_validator(method, path).iter_errors(body)))[:2000]


def components(holder):
    for component in holder.get("components") or ():
        yield component
        yield from components(component)
        yield from (component[name] for name in ("accessory", "component") if name in component)


def length(text):
    return len(text.encode("utf-16-le")) // 2


def message_problem(message, files):
    """For a message as it would stand after a send or an edit."""
    parts = list(components(message))
    ids = [part["custom_id"] for part in parts if "custom_id" in part]
    media = [part["file"] for part in parts if "file" in part]
    media += [item["media"] for part in parts for item in part.get("items", ())]
    named = {item["url"].removeprefix("attachment://") for item in media}
    is_v2 = message["flags"] & V2
    problems = {
        "an empty message": not (message["content"] or parts or files),
        "content over 2,000 characters": length(message["content"] or "") > 2000,
        "a repeated custom_id": len(ids) != len(set(ids)),
        "content with Components V2": is_v2 and message["content"],
        "over 40 components": len(parts) > 40,
        "over 4,000 characters": sum(length(part.get("content", "")) for part in parts) > 4000,
        "blank text": any(not part["content"].strip() for part in parts if "content" in part),
        "V2 components without the flag": not is_v2 and any(part["type"] > 8 for part in parts),
        "over 5 rows": not is_v2 and len(message["components"]) > 5,
        "a file that is not attached, or not shown": is_v2 and named != set(files),
    }
    return next((problem for problem, found in problems.items() if found), None)


class Limits:
    """Five calls to a route in a channel for each `window`, and 50 calls a second in all."""

    def __init__(self, window):
        self._window, self._buckets, self._recent = window, {}, deque()

    def take(self, route, major):
        """The reply's headers, and the body of a 429 if it is one."""
        now = time.monotonic()
        while self._recent and self._recent[0] <= now - 1:
            self._recent.popleft()
        if len(self._recent) >= CALLS_PER_SECOND:
            return too_fast(self._recent[0] + 1 - now, everywhere=True)
        self._recent.append(now)
        ends, used = self._buckets.get((route, major), (0, 0))
        ends, used = (now + self._window, 1) if now >= ends else (ends, used + 1)
        self._buckets[route, major] = ends, used
        headers = {
            "X-RateLimit-Bucket": f"{zlib.crc32(route.encode()):x}",
            "X-RateLimit-Limit": str(CALLS_PER_BUCKET),
            "X-RateLimit-Remaining": str(max(0, CALLS_PER_BUCKET - used)),
            "X-RateLimit-Reset": f"{time.time() + ends - now:.3f}",
            "X-RateLimit-Reset-After": f"{ends - now + 0.001:.3f}",
        }
        if used <= CALLS_PER_BUCKET:
            return headers, None
        more, body = too_fast(ends - now)
        return headers | more, body


def too_fast(seconds, *, everywhere=False):
    headers = {"Retry-After": str(int(seconds) + 1), "Via": "1.1 google"}
    return headers, {"message": "You are being rate limited.", "retry_after": seconds, "global": everywhere}
