"""What Slack refuses: Block Kit's limits, and calls that come too fast."""

import math
import time
from collections import defaultdict, deque

TIERS = {
    20: "chat.startStream chat.stopStream reactions.remove",
    50: "chat.update chat.delete conversations.replies conversations.history conversations.info "
    "reactions.add conversations.open apps.connections.open",
    100: "chat.appendStream chat.postEphemeral files.getUploadURLExternal files.completeUploadExternal files.info "
    "users.info conversations.members views.open views.update views.publish",
    600: "assistant.threads.setStatus auth.test",
}
PER_MINUTE = {method: limit for limit, methods in TIERS.items() for method in methods.split()}

SURFACES = {
    "message": {"section", "context", "actions", "markdown", "table", "plan", "divider"},
    "home": {"section", "context", "actions", "table", "divider"},
    "modal": {"section", "context", "actions", "input", "divider"},
}


class Refuse(Exception):
    """The `error` of a reply that is not ok, and why."""

    def __init__(self, code, why=""):
        super().__init__(code, why)
        self.code, self.why = code, why


class Limits:
    """Stricter than Slack, which lets short bursts pass."""

    def __init__(self, speed):
        self._speed = speed
        self._calls = defaultdict(deque)

    def wait_needed(self, method, channel):
        """Seconds for `Retry-After`, or 0 if the call may go; then it is counted."""
        posting = method == "chat.postMessage"
        limit, seconds = (1, 1) if posting else (PER_MINUTE.get(method, 20), 60)
        calls, now = self._calls[method, channel if posting else ""], time.monotonic()
        while calls and calls[0] <= now:
            calls.popleft()
        if len(calls) >= limit:
            return math.ceil(calls[0] - now)
        calls.append(now + seconds / self._speed)
        return 0


def walk(node):
    """Every object in some JSON."""
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from walk(child)


def _need(holds, why):
    if not holds:
        raise Refuse("invalid_blocks", why)


def _sized(value, limit, what):
    _need(0 < len(value) <= limit, f"{what} has {len(value)}, and must have 1 to {limit}")


def _unique(ids, what):
    ids = [id for id in ids if id is not None]
    _need(len(ids) == len(set(ids)), f"{what} is repeated")


def check_blocks(blocks, surface="message"):
    _need(len(blocks) <= (50 if surface == "message" else 100), "too many blocks")
    _unique((block.get("block_id") for block in blocks), "block_id")
    kinds = [block["type"] for block in blocks]
    _need(set(kinds) <= SURFACES[surface], f"a {surface} cannot hold all of {kinds}")
    _need(kinds.count("table") <= 1, "only_one_table_allowed")
    _need("table" not in kinds or "markdown" not in kinds[kinds.index("table") :], "text would jump a table")
    if sum(len(block["text"]) for block in blocks if block["type"] == "markdown") > 12_000:
        raise Refuse("msg_blocks_too_long")
    for node in walk(blocks):
        _check(node)


def _check(node):
    match node.get("type"):
        case "plain_text" | "mrkdwn":
            _sized(node["text"], 3000, "a text object")
        case "markdown" | "raw_text" | "text":
            _sized(node["text"], 12_000, node["type"])
        case "context":
            _sized(node["elements"], 10, "context")
        case "actions":
            _sized(node["elements"], 25, "actions")
            _unique((element.get("action_id") for element in node["elements"]), "action_id")
        case "button":
            _sized(node["text"]["text"], 75, "a label")
            _sized(node["value"], 2000, "a button's value")
        case "static_select":
            _sized(node["options"], 100, "options")
            for option in node["options"]:
                _sized(option["text"]["text"], 75, "an option")
                _sized(option["value"], 150, "an option's value")
        case "plain_text_input":
            _sized(node.get("initial_value", "none"), 3000, "initial_value")
        case "table":
            _sized(node["rows"], 100, "a table")
            _sized(node["rows"][0], 20, "a row")
            _need(len({len(row) for row in node["rows"]}) == 1, "uneven rows")
            _need(sum(len(cell["text"]) for row in node["rows"] for cell in row) <= 10_000, "table too long")
        case "plan":
            _sized(node["tasks"], 50, "a plan")
            _unique((task["task_id"] for task in node["tasks"]), "task_id")
        case "task_card":
            _sized(node["title"], 256, "a task's title")
        case "rich_text" | "rich_text_section" | "rich_text_preformatted":
            _need(node["elements"], "empty rich text")


def check_view(view):
    check_blocks(view["blocks"], view["type"])
    _need(len(view.get("private_metadata", "")) <= 3000, "private_metadata too long")
    if view["type"] == "modal":
        _sized(view["title"]["text"], 24, "a title")
        _need("submit" in view or all(block["type"] != "input" for block in view["blocks"]), "no submit")
