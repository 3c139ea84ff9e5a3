"""Show more and Download CSV. Neither calls a model or waits in the queue."""

from adapters.inbound import Place
from adapters.outbound import Post
from bot import paging
from bot.commands.call import Call
from bot.delivery.rows import delivery_row, post_row
from bot.errors import Refusal
from storage.database import Row


async def _place_of(call: Call, result: Row) -> Place:
    """A table goes on where it was first shown, wherever the command came from."""
    run = await call.run(result.run)
    if run.request["private"]:
        raise Refusal("This answer is private. Open its rows from its card.")
    call.check_fence(run, result.about["source"])
    here = run.thread == call.place.thread_id or call.adapter.sees_all
    return call.place if here else Place(**run.request["place"])


async def more(call: Call) -> None:
    """Typed, the thread's next page. From a button, `RESULT START`: that page, once."""
    store, place = call.app.store, call.place
    if call.text:
        id, *rest = call.text.split()
        row = await paging.stored_result(store, id)
        if call.numbers(rest) != [paging.rows_shown(row)] or not await _post_page(call, row):
            await _place_of(call, row)
            raise Refusal("That page is already in the thread.")
        return
    run = await store.runs.last_with_tables(thread=place.thread_id)
    if run is None and place.direct and not call.adapter.sees_all:
        run = await store.runs.last_with_tables(channel=place.channel_id)
    try:
        while not await _post_page(call, await paging.next_to_page(store, run)):
            continue  # someone else turned the page at the same moment
    except Refusal as refusal:
        if refusal.code != "last_page":
            raise
        await store.deliveries.add(end := post_row(call.command.id, place, Post.of(str(refusal))))
        call.app.deliver(end)


async def _post_page(call: Call, row: Row) -> bool:
    start = paging.rows_shown(row)
    if start >= row.about["total"]:
        return False
    payload = {"result": row.id, "start": start}
    delivery = delivery_row(call.command.id, "page", await _place_of(call, row), payload, run=row.run)
    moved = await call.app.store.results.advance(row.id, row.shown, start + paging.page_size(row), delivery)
    call.app.deliver(delivery if moved else None)
    return moved


async def csv(call: Call) -> None:
    row = await paging.stored_result(call.app.store, call.text)
    delivery = delivery_row(
        call.command.id, "csv", await _place_of(call, row), {"result": row.id}, run=row.run
    )
    await call.app.store.deliveries.add(delivery)
    call.app.deliver(delivery)
