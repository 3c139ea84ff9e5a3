"""Who did what."""

from adapters.outbound import Post, Replace
from bot.commands import lists
from bot.commands.call import Call


async def audit(call: Call) -> Post | Replace:
    page = lists.Page.take(call)
    rows = [
        [
            lists.when(row.created),
            f"{row.author} ({row.person})" if row.person else row.author,
            row.action,
            row.detail,
        ]
        for row in await call.app.store.admin.audit.latest(page.start, lists.PAGE + 1)
    ]
    intro = "Admin actions and approvals, newest first."
    return page.reply("audit", intro, ["When (UTC)", "Who", "Action", "Detail"], rows)
