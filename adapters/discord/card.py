"""The run card: a container that shows one line, or as much of the run as one message holds."""

from collections.abc import Iterator
from typing import NamedTuple

from adapters.discord import widgets
from adapters.discord.markup import escape, fence
from adapters.discord.rest import Json
from adapters.discord.widgets import walk
from adapters.markdown import shorten, utf16_size
from adapters.outbound import Button, Card, Chip, Step

_COLOURS = {
    "running": 0x5865F2,
    "waiting": 0xF0B232,
    "done": 0x23A55A,
    "degraded": 0xF0B232,
    "failed": 0xF23F43,
    "stopped": 0x80848E,
}
_SIGNS = {"queued": "○", "running": "◐", "done": "✓", "failed": "✗", "stopped": "■"}
MAX_BUTTONS = 10


class Detail(NamedTuple):
    """How much is shown of each kind of thing."""

    line: int
    code: int
    chips: int
    steps: int


_DETAILS = [
    Detail(line=600, code=900, chips=20, steps=40),
    Detail(line=300, code=200, chips=12, steps=40),
    Detail(line=160, code=0, chips=8, steps=40),
    Detail(line=100, code=0, chips=2, steps=40),
    *(Detail(line=80, code=0, chips=0, steps=steps) for steps in (40, 20, 10, 5)),
    Detail(line=40, code=0, chips=0, steps=0),
]

Block = tuple[str, Button | None]
"""Text, and the button beside it."""


def draw_card(card: Card) -> Json:
    toggle = Button("Hide" if card.open else "Details", card.toggle) if card.toggle else None
    headline = f"-# {'▾' if card.open else '▸'} {escape(shorten(card.headline, 200))}"
    head, foot = widgets.section(headline, toggle), widgets.rows(card.buttons[:MAX_BUTTONS])
    container = {"type": widgets.CONTAINER, "accent_color": _COLOURS[card.state], "components": [head, *foot]}
    if not card.open:
        return container
    # A chip with a button takes three components, and the text after it a fourth.
    buttons = (widgets.MAX_COMPONENTS - len(list(walk(container))) - 3) // 4
    for detail in _DETAILS:
        body = _join(list(_blocks(card, detail)), buttons)
        opened = container | {"components": [head, {"type": widgets.SEPARATOR}, *body, *foot]}
        size = sum(utf16_size(part.get("content") or part.get("label", "")) for part in walk(opened))
        if body and size <= widgets.MAX_CHARACTERS:
            return opened
    return container


def _blocks(card: Card, detail: Detail) -> Iterator[Block]:
    yield from ((_line(line, detail), None) for line in card.intro)
    # If some must go, those that went wrong stay.
    kept = sorted(range(len(card.steps)), key=lambda at: card.steps[at].state != "failed")[: detail.steps]
    for at in sorted(kept):
        yield from _step(card.steps[at], detail)
    if left_out := len(card.steps) - len(kept):
        yield f"… and {left_out} more", None
    yield from ((_line(line, detail), None) for line in card.outro)


def _line(line: str, detail: Detail) -> str:
    return escape(shorten(line, detail.line))


def _step(step: Step, detail: Detail) -> Iterator[Block]:
    name, dot, rest = _line(step.title, detail).partition(" · ")
    yield f"{'↳ ' * step.depth}{_SIGNS[step.state]} **{name}**{dot}{rest}", None
    yield from ((f"-# {_line(line, detail)}", None) for line in step.lines)
    shown = step.chips[-detail.chips :] if detail.chips else []
    if shown and len(shown) < len(step.chips):
        yield f"-# {len(step.chips) - len(shown)} earlier calls are not shown", None
    for chip in shown:
        yield from _chip(chip, detail)


def _chip(chip: Chip, detail: Detail) -> Iterator[Block]:
    reason = f": {_line(chip.detail, detail)}" if chip.detail else ""
    yield f"› {_line(chip.label, detail)}{reason}", chip.open
    if chip.code.strip() and detail.code:
        yield fence(shorten(chip.code.strip(), detail.code)), None


def _join(blocks: list[Block], buttons: int) -> list[Json]:
    """Neighbouring lines share a component. The latest chips keep their buttons."""
    kept = [at for at, (_, button) in enumerate(blocks) if button][-buttons:]
    components: list[Json] = []
    for at, (line, button) in enumerate(blocks):
        if at in kept:
            components.append(widgets.section(line, button))
        elif components and components[-1]["type"] == widgets.TEXT:
            components[-1]["content"] += f"\n{line}"
        elif line:
            components.append(widgets.text(line))
    return components
