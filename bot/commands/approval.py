"""Approve and Deny."""

from adapters.inbound import Place
from adapters.outbound import Field, Form, Note, Post, Replace, Response
from bot import approvals
from bot.commands.call import Call
from bot.delivery.rows import post_row

ASK_WHY = "?"


async def _decide(call: Call, approved: bool) -> Response:
    app, (id, _, reason) = call.app, call.text.partition(" ")
    _, run = await approvals.open_request(app, id, call.person)
    await call.run(run.id)
    if reason == ASK_WHY and not approved:
        return Form("Deny this call", f"deny {id}", [Field("reason", "Why not? The agent reads this.")])
    reason = call.command.values.get("reason", reason).strip()
    row = await approvals.decide(app, id, call.person, approved, reason)
    verdict = f"{'Approved' if approved else 'Denied'} by {call.person.name}"
    if call.command.via == "click":
        card = Post([approvals.describe("Asked", row.tool, row.arguments), Note(f"{verdict}.")])
        return Replace(call.adapter.split(card)[-1])
    # Only a click can change the card, so the thread is told in a line of its own.
    told = Post([Note(f"{verdict}: {row.tool}. {reason}".strip())])
    if run.request["private"] or not run.request["chat"]:
        return told
    place = Place(**run.request["place"])
    await app.store.deliveries.add(line := post_row(f"{id}-decided", place, told, run=run.id))
    app.deliver(line)
    return None if call.adapter.sees_all and place.platform == call.adapter.name else told


async def approve(call: Call) -> Response:
    return await _decide(call, True)


async def deny(call: Call) -> Response:
    return await _decide(call, False)
