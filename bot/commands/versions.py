"""History, diff, publish, restore and reset, for teams and profiles alike."""

import asyncio
from difflib import unified_diff

from adapters.outbound import Button, Buttons, Part, Post, Replace, Text, Upload
from bot import words
from bot.admin import library
from bot.admin.library import Document, label
from bot.commands import lists, target
from bot.commands.call import Call
from bot.commands.target import VERSION, handle
from bot.commands.teams import affects, draft_buttons
from bot.errors import Refusal
from storage.admin.library import Subject

SHOWN_DIFF = 3000


async def history(call: Call) -> Post | Replace:
    page = lists.Page.take(call)
    subject, _ = target.target(call, deleted=True)
    found = await call.app.store.admin.library.history(subject.kind, subject.name, page.start, lists.PAGE + 1)
    marks = {subject.latest: "draft", subject.live: "deleted" if subject.deleted else "live"}
    rows = []
    for row in found:
        state = marks.get(row.number, "was live" if row.published else "")
        rows.append(
            [f"v{row.number}", state, lists.when(row.created), row.author, words.shorten(row.note, 120)]
        )
    intro = f"Versions of `{label(subject)}`. `restore {label(subject)} VERSION` makes one live."
    return page.reply(
        f"history {handle(subject)}", intro, ["Version", "State", "When (UTC)", "Who", "What"], rows
    )


def _difference(old: Document, new: Document, names: tuple[str, str]) -> str:
    lines = (document.to_yaml().splitlines() for document in (old, new))
    return "\n".join(unified_diff(next(lines), next(lines), *names, lineterm=""))


async def diff(call: Call) -> Post:
    """By default, from live to the draft; with no draft, the last change."""
    subject, rest = target.target(call, f"{VERSION}( {VERSION})?", deleted=True)
    first = subject.live if subject.has_draft else max(subject.latest - 1, 1)
    old = target.number(rest[0]) if rest else first
    new = target.number(rest[1]) if len(rest) > 1 else subject.latest
    documents = [await library.load(call.app, subject, number) for number in (old, new)]
    text = await asyncio.to_thread(_difference, documents[0], documents[1], (f"v{old}", f"v{new}"))
    if not text:
        return Post.of(f"`{label(subject)}`: v{old} and v{new} are the same.")
    parts: list[Part] = [
        Text(f"`{label(subject)}`, from v{old} to v{new}:\n\n{words.fence(text[:SHOWN_DIFF], 'diff')}")
    ]
    if len(text) > SHOWN_DIFF:
        parts.append(
            Upload(f"{subject.name}-v{old}-v{new}.diff", "text/plain", text.encode(), "The whole diff")
        )
    if new == subject.latest and (offered := draft_buttons(subject)[1:]):
        parts.append(Buttons(offered))
    return await _with_effect(call, subject, parts)


async def _with_effect(call: Call, subject: Subject, parts: list[Part]) -> Post:
    if subject.kind == "profile":
        parts.insert(1, await affects(call, subject))
    return Post(parts)


async def drafted(call: Call, saved: Subject | None) -> Post:
    """The reply to a save."""
    if saved is None:
        return Post.of("Nothing changed, so nothing was saved.")
    text = f"Saved `{label(saved)}` v{saved.latest} as a draft. v{saved.live} stays live until you publish."
    offered = [Button("Edit more", f"edit {handle(saved)}"), *draft_buttons(saved)]
    return await _with_effect(call, saved, [Text(text), Buttons(offered)])


async def _went_live(call: Call, before: Subject, text: str) -> Post:
    parts: list[Part] = [Text(f"{text} The next question gets it.")]
    if not before.deleted:
        parts.append(
            Buttons([Button(f"Go back to v{before.live}", f"restore {handle(before)} v{before.live}")])
        )
    return await _with_effect(call, before, parts)


async def publish(call: Call) -> Post:
    subject, rest = target.target(call, VERSION)
    number = target.number(rest[0]) if rest else subject.latest
    await library.publish(call.app, call.person, subject, number)
    return await _went_live(call, subject, f"Published `{label(subject)}` v{number}.")


async def restore(call: Call) -> Post:
    subject, rest = target.target(call, VERSION, deleted=True)
    if not rest:
        raise call.usage()
    document = await library.load(call.app, subject, number := target.number(rest[0]))
    now = await library.make_live(call.app, call.person, subject, document, "restore", f"restored v{number}")
    kept = f" The draft, v{subject.latest}, stays in the history." if subject.has_draft else ""
    return await _went_live(call, subject, f"Restored `{label(subject)}` v{number} as v{now.live}.{kept}")


async def reset(call: Call) -> Post:
    subject, confirmed = target.target(call, "yes")
    if subject.source is None:
        raise Refusal(f"`{label(subject)}` was made in chat, so it has nothing to go back to.", "conflict")
    source = "the built-in" if library.is_built_in(subject) else "its file"
    if not confirmed:
        question = f"Replace `{label(subject)}` with {source}? Your edits stay in the history."
        return lists.confirm(question, "Reset", f"reset {handle(subject)}")
    document = library.read(subject.kind, subject.source, subject.name)
    now = await library.make_live(call.app, call.person, subject, document, "reset", f"reset to {source}")
    return await _went_live(call, subject, f"Reset `{label(subject)}` to {source}, as v{now.live}.")
