"""Calls that act on the outside wait for a person. Waiting ends the workflow; a decision starts another."""

import hashlib
import json
import re
import time
from typing import TYPE_CHECKING

from adapters.inbound import Person
from adapters.outbound import Button, Buttons, Note, Part, Post, Text, Upload
from bot import access, words
from bot.admin import audit
from bot.ask import Ask
from bot.delivery.rows import post_row
from bot.errors import Refusal
from harnesses.events import Json, Tool
from harnesses.ids import new_id
from harnesses.supervisor import Decision
from storage.database import Row

if TYPE_CHECKING:
    from bot.app import App

EXPIRED = "Nobody decided in time."
UNSEEN = "It needs approval, and no approver can see this private conversation. Ask again in a channel."
SHOWN = 1500
"""Characters of the arguments on a card, so that it is one message on every platform."""
# Python counts these as printable, yet they draw nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def spell(arguments: Json) -> str:
    """The arguments exactly, as JSON. Invisible characters are written as escapes, so nothing hides."""
    return "".join(
        c if c == "\n" or (c.isprintable() and not _BLANK.match(c)) else json.dumps(c)[1:-1]
        for c in json.dumps(arguments, indent=2, ensure_ascii=False)
    )


def describe(heading: str, tool: str, arguments: Json) -> Text:
    text = spell(arguments)
    part = f" these arguments, cut short here; `arguments.json` has all {len(text):,} characters"
    shown = words.fence(text[:SHOWN], "json")
    return Text(
        f"**{heading}** to run {words.code(tool)} with{part if len(text) > SHOWN else ''}:\n\n{shown}"
    )


def _card(id: str, call: Tool, seconds: float) -> Post:
    whole = spell(call.arguments)
    files: list[Part] = [Upload("arguments.json", "application/json", whole.encode())]
    buttons = [
        Button("Approve", f"approve {id}", "primary"),
        Button("Deny", f"deny {id}", "danger"),
        Button("Say why not", f"deny {id} ?"),
    ]
    expiry = Note(f"An admin or a named approver decides. Expires in {words.span(seconds)}.")
    text = describe("Approval needed", call.name, call.arguments)
    return Post([*(files if len(whole) > SHOWN else []), text, expiry, Buttons(buttons)])


def _which(call: Tool) -> str:
    """Names the call by its content too, so that a decision can never count for other arguments."""
    content = hashlib.sha256(json.dumps([call.name, call.arguments]).encode()).hexdigest()
    return f"{call.path}:{call.step}:{call.index}:{content}"


async def decision_on(app: "App", run: Row, ask: Ask, call: Tool) -> Decision | None:
    """The stored decision. The first time, the request is stored and posted to the thread."""
    if row := await app.store.approvals.for_call(run.id, _which(call)):
        if row.status != "pending":
            return Decision(row.status == "approved", row.decided_by, row.reason)
        if row.expires < time.time() and await _expire(app, row, run.thread):
            return Decision(False, reason=EXPIRED)
        return None
    if ask.chat and (ask.private or ask.place.direct) and not may_decide(app, ask.person):
        return Decision(False, reason=UNSEEN)
    id, seconds = new_id(), app.settings.approvals.expire_minutes * 60
    seconds = min(seconds, call.patience or seconds)
    card = post_row(id, ask.place, _card(id, call, seconds), private=ask.private, run=run.id)
    request = {"id": id, "run": run.id, "call": _which(call), "tool": call.name, "arguments": call.arguments}
    await app.store.approvals.request(
        request | {"expires": time.time() + seconds}, card if ask.chat else None
    )
    app.deliver(card if ask.chat else None)
    return None


def may_decide(app: "App", person: Person) -> bool:
    return access.is_admin(app.settings, person) or person.id in app.settings.approvals.approvers


async def open_request(app: "App", id: str, person: Person) -> tuple[Row, Row]:
    """A request that this person could decide now, and its run. Raises Refusal for any other."""
    if not may_decide(app, person):
        raise Refusal("Only an admin, or someone in `approvals.approvers`, can decide this.", "forbidden")
    row = await app.store.approvals.get(id)
    run = row and await app.store.runs.get(row.run)
    if not row or not run:
        raise Refusal("There is no such request.", "not_found")
    if row.status in ("approved", "denied"):
        raise Refusal(f"This request was already {row.status}.", "conflict")
    if row.status == "expired" or row.expires < time.time():
        raise Refusal("This request has expired. Ask the question again.", "expired")
    if run.ended or run.stop:
        raise Refusal("That run has ended, so nothing was done.", "conflict")
    return row, run


async def decide(app: "App", id: str, person: Person, approved: bool, reason: str = "") -> Row:
    """Record a person's decision and resume the run. Raises Refusal, and changes nothing, if it cannot count."""
    row, run = await open_request(app, id, person)
    resume = app.queue.entry(run.id, run.thread)
    if not await app.store.approvals.decide(
        id, "approved" if approved else "denied", person.id, reason, resume
    ):
        raise Refusal("This request was already decided.", "conflict")
    app.queue.wake(run.id)
    await audit.record(app, person, "approve" if approved else "deny", f"{row.tool} in run {row.run}")
    return row


async def _expire(app: "App", row: Row, thread: str) -> bool:
    expired = await app.store.approvals.decide(
        row.id, "expired", "", EXPIRED, app.queue.entry(row.run, thread)
    )
    if expired:
        app.queue.wake(row.run)
    return expired


async def expire_overdue(app: "App") -> None:
    for row in await app.store.approvals.overdue():
        run = await app.store.runs.get(row.run)
        await _expire(app, row, run.thread if run else row.run)
