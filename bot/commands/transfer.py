"""Teams and profiles as YAML files, out of chat and back in."""

import asyncio
import re
from pathlib import PurePath

from adapters.outbound import Post, Upload
from bot import uploads
from bot.admin import audit, library
from bot.commands import target
from bot.commands.call import Call
from bot.commands.teams import created
from bot.commands.versions import drafted
from bot.errors import Refusal
from harnesses.yaml_files import MAX_BYTES, parse_yaml
from storage.admin.library import Body, Kind


async def export(call: Call) -> Post:
    subject, rest = target.target(call, target.VERSION, deleted=True)
    number = target.number(rest[0]) if rest else subject.latest
    text = await asyncio.to_thread((await library.load(call.app, subject, number)).to_yaml)
    await audit.record(call.app, call.person, "export", about := f"{subject.kind} {subject.name} v{number}")
    return Post([Upload(f"{subject.name}.yaml", "application/yaml", text.encode(), about)])


async def attached_yaml(call: Call) -> tuple[str, Body]:
    """The name and content of the one file that came with the command."""
    if len(call.command.attachments) != 1:
        raise Refusal(
            f"Attach one YAML file: mention me with `crew {call.spec.name}` and the file. In a shell, use `--file`.",
            "usage",
        )
    attachment = call.command.attachments[0]
    name = uploads.safe_name(attachment.name)
    if attachment.problem:
        raise Refusal(f"The file cannot be read: {attachment.problem}.", "usage")
    data = await call.adapter.download(attachment, MAX_BYTES)
    return name, await asyncio.to_thread(parse_yaml, data, name)


async def import_(call: Call) -> Post:
    """A name that exists gets a draft; any other is made."""
    if not (given := re.fullmatch(r"(profile\b)?\s*(\S*)", call.text)):
        raise call.usage()
    kind: Kind = "profile" if given[1] else "team"
    file, body = await attached_yaml(call)
    body = {"name": PurePath(file).stem} | body | ({"name": given[2]} if given[2] else {})
    document, note = library.read(kind, body, file), f"imported {file}"
    if (subject := target.named(call, kind, document.name)) is None:
        return await created(call, await library.create(call.app, call.person, document, "import", note))
    document = document.model_copy(update={"name": subject.name})
    saved = await library.save_draft(call.app, call.person, subject, lambda _: document, "import", note)
    return await drafted(call, saved)
