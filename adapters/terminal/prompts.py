"""Questions to the person at the terminal."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

import click

from adapters.outbound import Field, Form
from adapters.terminal.draw import clean

T = TypeVar("T")


async def off_loop(read: Callable[[], T]) -> T:
    """Wait for a blocking read in a daemon thread, which cannot keep the program from ending."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(read())
            except Exception as error:  # noqa: BLE001 - raised again in the task that waits
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


async def confirm(question: str) -> tuple[bool, str]:
    """Yes, or no with an optional reason."""
    if await off_loop(lambda: click.confirm(clean(question))):
        return True, ""
    return False, await off_loop(lambda: click.prompt("Reason", default="", show_default=False))


def _read(field: Field) -> str:
    label = clean(field.label)
    if field.multiline and click.confirm(f"Edit {label} in your editor?"):
        edited = click.edit(field.value)
        return field.value if edited is None else edited.strip()
    if field.multiline:
        return field.value
    default = field.value if field.value or not field.required else None
    return str(click.prompt(label, default, type=click.Choice(field.choices) if field.choices else str))


async def fill(form: Form) -> dict[str, str]:
    click.echo(clean(form.title))
    return await off_loop(lambda: {field.name: _read(field) for field in form.fields})
