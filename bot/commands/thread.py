"""Commands about the conversation itself: ask, stop, mute."""

import time

from adapters.outbound import Post
from bot.ask import Ask
from bot.commands.call import Call
from bot.errors import Refusal


async def ask(call: Call) -> None:
    app, command = call.app, call.command
    if not call.text:
        raise call.usage()
    thread = await app.store.threads.get(call.place.thread_id)
    version = await app.teams.for_place(call.place, thread.team if thread else "")
    if version is None:
        raise Refusal("No team answers in this channel. An admin can give it one with `bind TEAM`.")
    if await app.store.runs.by_key(command.id):
        return
    place = await call.adapter.open_thread(call.place, call.text, announce=True)
    await app.intake.accept(
        command.id, call.text, Ask(place, call.person, list(command.attachments)), version
    )


async def stop(call: Call) -> Post | None:
    """With a run's id, as from its button, that run; else this person's runs in the thread."""
    found = (
        [await call.run(call.text)] if call.text else await call.app.store.runs.open_in(call.place.thread_id)
    )
    theirs = [run for run in found if run.person == call.person.id] or (found if call.is_admin else [])
    if found and not theirs:
        raise Refusal("Only the person who asked, or an admin, can stop this.", "forbidden")
    stopped = [await call.app.turns.stop(run) for run in reversed(theirs)]
    return None if any(stopped) else Post.of("Nothing is running here.")


async def _set_muted(call: Call, muted: bool) -> None:
    if not await call.app.store.threads.change(call.place.thread_id, muted=muted, following=time.time()):
        raise Refusal("Say that in a thread where I have answered.")


async def mute(call: Call) -> Post:
    await _set_muted(call, True)
    return Post.of('Muted. In this thread I now answer only when mentioned; "unmute" undoes it.')


async def unmute(call: Call) -> Post:
    await _set_muted(call, False)
    return Post.of("Unmuted. I answer follow-ups in this thread again.")
