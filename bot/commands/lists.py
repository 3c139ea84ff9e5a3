"""Long lists, a page at a time, and other shapes that many replies share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from adapters.outbound import Button, Buttons, Part, Post, Replace, Table, Text
from bot.commands.call import Call

PAGE = 15


@dataclass(frozen=True, slots=True)
class Page:
    number: int = 1
    turned: bool = False
    """It was reached by Next or Previous, so it takes the place of the last one."""

    @classmethod
    def take(cls, call: Call) -> "Page":
        """Take a closing `page N` off the call's text."""
        if not (found := re.search(r"(?:^|(?<=\s))page ([1-9]\d{0,5})$", call.text)):
            return cls()
        call.text = call.text[: found.start()].strip()
        return cls(int(found[1]), call.command.via == "click")

    @property
    def start(self) -> int:
        return (self.number - 1) * PAGE

    @property
    def slice(self) -> slice:
        """One row more than is shown, which tells whether there is a next page."""
        return slice(self.start, self.start + PAGE + 1)

    def reply(
        self,
        command: str,
        intro: str,
        columns: list[str],
        rows: Sequence[list[str]],
        *buttons: Button,
        numeric: Sequence[str] = (),
    ) -> Post | Replace:
        turns = [("Previous", -1)] * (self.number > 1) + [("Next", 1)] * (len(rows) > PAGE)
        offered = [*(Button(text, f"{command} page {self.number + step}") for text, step in turns), *buttons]
        parts: list[Part] = [Text(intro if rows else f"{intro}\n\nThere is nothing to list.")]
        if rows:
            caption = f"page {self.number}" if turns else ""
            parts.append(Table(columns, list(rows[:PAGE]), [name in numeric for name in columns], caption))
        post = Post([*parts, Buttons(offered)] if offered else parts)
        return Replace(post) if self.turned else post


def when(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M}"


def confirm(question: str, verb: str, command: str) -> Post:
    """Ask before something destructive. The command runs again with `yes` after it."""
    return Post.of(question, Button(verb, f"{command} yes", "danger"))


def done(call: Call, markdown: str) -> Post | Replace:
    """The end of a confirmed action. It takes the place of the question, and so of its button."""
    return Replace(Post.of(markdown)) if call.command.via == "click" else Post.of(markdown)
