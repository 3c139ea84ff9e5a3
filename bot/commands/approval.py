"""Approve and Deny."""

from adapters.outbound import Note, Post, Replace
from bot import approvals
from bot.commands.call import Call


async def _decide(call: Call, approved: bool) -> Post | Replace:
    id, _, reason = call.text.partition(" ")
    if request := await call.app.store.approvals.get(id):
        await call.run(request.run)
    row = await approvals.decide(call.app, id, call.person, approved, reason.strip())
    verdict = Note(f"{'Approved' if approved else 'Denied'} by {call.person.name}.")
    if call.command.via != "click":
        return Post([verdict])
    return Replace(call.adapter.split(Post([approvals.describe(row.tool, row.arguments), verdict]))[-1])


async def approve(call: Call) -> Post | Replace:
    return await _decide(call, True)


async def deny(call: Call) -> Post | Replace:
    return await _decide(call, False)
