"""Clicks on a run card."""

from adapters.outbound import Button, Buttons, Part, Post, Replace, Text
from bot import paging, words
from bot.card import call_input, draw_card
from bot.commands.call import Call
from bot.errors import Refusal


async def toggle(call: Call) -> Replace:
    app, (id, _, how) = call.app, call.text.partition(" ")
    run = await call.run(id)
    feed = await app.feeds.read(run.id, run.team)
    feed.unfolded = how == "unfold"
    await app.store.deliveries.set_unfolded(run.id, feed.unfolded)
    return Replace(Post([draw_card(feed.report, unfolded=feed.unfolded)]))


async def call(call: Call) -> Post | Replace:
    """A tool call's input and a page of its rows, for the clicker alone."""
    id, *rest = call.text.split() or [""]
    if len(rest) not in (3, 4):
        raise call.usage()
    position, step, index, start = [*call.numbers(rest), 0][:4]
    run, store = await call.run(id), call.app.store
    agents = list((await call.app.feeds.read(run.id, run.team)).report.agents.values())
    made = agents[position].calls.get((step, index)) if position < len(agents) else None
    if made is None:
        raise Refusal("There is no such tool call.", "not_found")
    parts: list[Part] = [Text(words.fence(*call_input(made)))]
    if made.result:
        call.check_fence(run, made.result.source)
        size = call.adapter.page_size((await paging.read_page(store, made.result, 0)).table())
        page = await paging.read_page(store, made.result, start, size)
        table = page.table()
        table.caption = f"rows {page.start + 1}-{page.end} of {made.result.total}" if page.rows else page.line
        turns = [("Previous", start - size), ("Next", start + size)]
        base = f"call {id} {position} {step} {index}"
        buttons = [Button(label, f"{base} {row}") for label, row in turns if 0 <= row < made.result.total]
        parts += [table, Buttons([*buttons, Button("Download CSV", f"csv {made.result.id}")])]
    return Replace(Post(parts)) if len(rest) == 4 else Post(parts)
