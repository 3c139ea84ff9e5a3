"""What this person can do, drawn from the table."""

from adapters.outbound import Post
from bot.commands import table, target
from bot.commands.call import Call
from bot.commands.dispatch import may


async def show_help(call: Call) -> Post:
    rows = [row for row in table.TABLE.values() if row.listed and may(call.app.settings, call.person, row)]
    lines = {row.name: f"- `{f'{row.name} {row.arguments}'.strip()}`: {row.summary}" for row in rows}
    if name := call.text.lower():
        if name not in lines:
            raise target.unknown("command", name, lines)
        return Post.of(lines[name].removeprefix("- "))
    intro = "Mention me with a question, or write to me directly. Commands follow `/crew`, or `crew` in a mention:"
    return Post.of("\n".join([intro, "", *lines.values()]))
