"""Calls that act on the outside wait for a person. Waiting ends the workflow; a decision starts another."""

import json
import time
from typing import TYPE_CHECKING

from adapters.inbound import Person
from adapters.outbound import Button, Buttons, Note, Post, Text
from bot import access, words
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


def describe(tool: str, arguments: Json) -> Text:
    """The call exactly as it would run. Invisible characters are written as escapes, so nothing hides."""
    shown = json.dumps(arguments, indent=2, ensure_ascii=False)
    shown = "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in shown)
    return Text(f"**Approval needed** to run {words.code(tool)} with:\n\n{words.fence(shown, 'json')}")


async def decision_on(app: "App", run: Row, ask: Ask, call: Tool) -> Decision | None:
    """The stored decision. The first time, the request is stored and posted to the thread."""
    which = f"{call.path}:{call.step}:{call.index}"
    if row := await app.store.approvals.for_call(run.id, which):
        return (
            None
            if row.status == "pending"
            else Decision(row.status == "approved", row.decided_by, row.reason)
        )
    id, seconds = new_id(), app.settings.approvals.expire_minutes * 60
    buttons = Buttons([Button("Approve", f"approve {id}", "primary"), Button("Deny", f"deny {id}", "danger")])
    post = Post([describe(call.name, call.arguments), Note(f"Expires in {words.span(seconds)}."), buttons])
    delivery = post_row(id, ask.place, post, run=run.id) if ask.chat else None
    request = {"id": id, "run": run.id, "call": which, "tool": call.name, "arguments": call.arguments}
    await app.store.approvals.request(request | {"expires": time.time() + seconds}, delivery)
    app.deliver(delivery)
    return None


def may_decide(app: "App", person: Person) -> bool:
    return access.is_admin(app.settings, person) or person.id in app.settings.approvals.approvers


async def decide(app: "App", id: str, person: Person, approved: bool, reason: str = "") -> Row:
    """Record a person's decision and resume the run. Raises Refusal, and changes nothing, if it cannot count."""
    if not may_decide(app, person):
        raise Refusal("Only an admin, or someone in `approvals.approvers`, can decide this.", "forbidden")
    row = await app.store.approvals.get(id)
    run = row and await app.store.runs.get(row.run)
    if not row or not run:
        raise Refusal("There is no such request.", "not_found")
    if row.status == "expired" or (row.status == "pending" and row.expires < time.time()):
        raise Refusal("This request has expired. Ask the question again.", "expired")
    if row.status == "pending" and (run.ended or run.stop):
        raise Refusal("That run has ended, so nothing was done.", "conflict")
    status = "approved" if approved else "denied"
    if not await app.store.approvals.decide(
        id, status, person.id, reason, app.queue.entry(run.id, run.thread)
    ):
        raise Refusal("This request was already decided.", "conflict")
    app.queue.wake(run.id)
    return row


async def expire_overdue(app: "App") -> None:
    for row in await app.store.approvals.overdue():
        run = await app.store.runs.get(row.run)
        resume = app.queue.entry(row.run, run.thread if run else row.run)
        if await app.store.approvals.decide(row.id, "expired", "", EXPIRED, resume):
            app.queue.wake(row.run)
