"""Questions to the person at the terminal."""

import asyncio
import sys
import termios
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

import click

from adapters.outbound import Field, Form
from adapters.terminal.draw import clean

T = TypeVar("T")

PASTE_OFF = "\x1b[?2004l"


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


@contextmanager
def line_editing() -> Iterator[None]:
    """Arrow keys, history and whole pastes at every prompt. A prompt may still be waiting when this ends."""
    if not _at_a_terminal():
        yield
        return
    import readline

    if "libedit" not in (readline.__doc__ or ""):
        readline.parse_and_bind("set enable-bracketed-paste on")
    modes = termios.tcgetattr(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, modes)
        print(PASTE_OFF, end="", flush=True)


def _at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _line(prompt: str) -> str | None:
    if _at_a_terminal():
        try:
            return input(prompt).encode(errors="replace").decode().strip()
        except EOFError:
            return None
    print(prompt, end="", flush=True)
    # Unbuffered, so that a read which is still waiting at exit holds no lock.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
        raw = stdin.readline()
    print(line := raw.decode(errors="replace").strip())
    return line if raw else None


async def read_line(prompt: str) -> str | None:
    """None at the end of the input."""
    print()
    return await off_loop(lambda: _line(prompt))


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
