"""An admin at work on the platform with no wire."""

import itertools
import math
import re

from adapters.inbound import Attachment
from adapters.outbound import MAX_COMMAND, Buttons, Form, Post
from tests.support.memory_platform import button, text_of
from tests.support.model import say
from tests.support.model import text_of as prompt_of

DESK = {"name": "desk", "specialists": {"helper": {"instructions": "Say ALPHA."}}}
_threads = itertools.count()


def obedient():
    """A model that answers with each word that its instructions tell it to say."""
    return say(
        lambda body: " ".join(re.findall(r"Say ([A-Z]+)\.", prompt_of(body))) or "Nothing.", times=math.inf
    )


def check_controls(reply):
    """What every platform can carry."""
    if isinstance(reply, Form):
        assert len(reply.command) <= MAX_COMMAND and len(reply.fields) <= 5
        assert all(len(field.label) <= 45 and len(field.value) <= 3000 for field in reply.fields)
    elif isinstance(reply, Post):
        offered = [one for part in reply.parts if isinstance(part, Buttons) for one in part.buttons]
        assert all(len(one.command) <= MAX_COMMAND for one in offered)
    return reply


class Crew:
    def __init__(self, app, chat):
        self.app, self.chat = app, chat

    async def do(self, text, who="admin", files=None, **more):
        """A command's reply; for a queued one, its result."""
        self.chat.files |= files or {}
        before = len(self.chat.whispers)
        reply = await self.chat.command(
            text, who=who, attachments=[Attachment(n, n) for n in files or ()], **more
        )
        await self.app.tasks.wait()
        return check_controls(self.chat.whispers[-1].post if len(self.chat.whispers) > before else reply)

    async def read(self, text, **more):
        return text_of(await self.do(text, **more))

    async def click(self, post, label, **more):
        return await self.do(button(post, label).command, via="click", **more)

    async def send(self, form, who="admin", **values):
        shown = {field.name: field.value for field in form.fields}
        assert set(values) <= set(shown)
        return await self.do(form.command, who, via="form", values=shown | values)

    async def edit(self, what, /, **values):
        return await self.send(await self.do(f"edit {what}"), **values)

    async def ask(self, text="Hello", thread=None, **more):
        """All that the thread shows, once the turn is over."""
        await self.chat.say(text, thread := thread or f"q{next(_threads)}", **more)
        await self.app.tasks.wait()
        return self.chat.text(thread)

    async def latest(self, name="desk"):
        subject = (await self.app.teams.current()).find("team", name)
        return await self.app.teams.version(name, subject.latest)

    async def last_run(self):
        return (await self.app.store.admin.activity.runs("", 1))[0]
