"""A tool result too long for the prompt is stored. The model sees its start, and can read on."""

import asyncio
from dataclasses import replace

from pydantic import BaseModel, Field

from harnesses.conversation import describe_file
from harnesses.errors import ToolError
from harnesses.events import File, Output
from harnesses.prompts import clip
from harnesses.tools.base import Context, Tool, parser

NAME = "read_output"
_TYPE = "text/x-tool-output"


async def preview(output: Output, limit: int, context: Context) -> Output:
    """The output itself if its text is within `limit`, else one that says how to read the rest."""
    if len(output.text) <= limit:
        return output
    name, data = "output-{}-{}".format(*context.call), output.text.encode(errors="replace")
    file = await asyncio.to_thread(describe_file, name, _TYPE, data, "working")
    try:
        await context.conversation.keep_file(file, data)
    except ToolError as error:
        return replace(output, text=f"{clip(output.text, limit)}\nThe rest could not be stored. {error}")
    return replace(output, text=_page(output.text, name, 0, context.room), files=[*output.files, file])


def _page(text: str, name: str, offset: int, size: int) -> str:
    if (end := offset + size) >= len(text):
        return f"{text[offset:]}\n[The end.]"
    more = f'To read on: {NAME}(name="{name}", offset={end})'
    return f"{text[offset:end]}\n[Cut at {end} of {len(text)} characters. {more}]"


def _stored(context: Context) -> dict[str, File]:
    calls = context.report.agents[context.path].calls.values()
    return {
        file.name: file for call in calls if call.output for file in call.output.files if file.type == _TYPE
    }


def any_stored(context: Context) -> bool:
    return bool(_stored(context))


class _Arguments(BaseModel, defer_build=True):
    name: str
    offset: int = Field(0, ge=0)


async def _read(arguments: _Arguments, context: Context) -> Output:
    stored = _stored(context)
    if arguments.name not in stored:
        raise ToolError(f"There is no output {arguments.name}. There are: {', '.join(stored)}.")
    text = (await context.conversation.read_file(stored[arguments.name].id)).decode()
    return Output(_page(text, arguments.name, arguments.offset, context.room))


def reader() -> Tool:
    properties = {"name": {"type": "string"}, "offset": {"type": "integer"}}
    parameters = {"type": "object", "properties": properties, "required": ["name", "offset"]}
    return Tool(
        NAME, "Read on in a tool result that was cut.", parameters, parser(_Arguments), _read, whole=True
    )
