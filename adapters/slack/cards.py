"""The run card, as a `plan` block, which Slack itself folds and unfolds."""

from itertools import groupby

from adapters.markdown import shorten
from adapters.outbound import Button, Card, Step
from adapters.slack import Json
from adapters.slack.blocks import actions, option, plain_text, section
from adapters.slack.markup import literal

MAX_STEPS = 47
"""A plan takes 50 tasks. The intro, the outro and the count of further steps are three."""
MAX_TITLE = 200
MAX_STEP_TITLE = 110
DETAIL_SIZE = 4_000
"""Shared among a card's steps."""
MAX_LINE = 600

_STATUS = {
    "queued": "pending",
    "running": "in_progress",
    "done": "complete",
    "failed": "error",
    "stopped": "error",
}
_MARKS = {"queued": "○", "running": "◌", "done": "✓", "failed": "✗", "stopped": "■"}

Line = tuple[str, str]
"""How it is drawn (text, label or code), and what it says."""


def _lines(step: Step, room: int) -> list[Line]:
    """As much as fits in `room`. The labels of calls come first; the rest shares what is left."""
    chips = step.chips[: max(room // 100, 1)]
    lines = [("text", line) for line in step.lines]
    for chip in chips:
        lines += [("label", shorten(chip.label, 80)), ("text", chip.detail), ("code", chip.code)]
    if len(chips) < len(step.chips):
        lines.append(("label", f"and {len(step.chips) - len(chips)} more calls"))
    lines = [(kind, text) for kind, text in lines if text.strip()]
    room -= sum(len(text) for kind, text in lines if kind == "label")
    share = min(MAX_LINE, max(room // max(sum(kind != "label" for kind, _ in lines), 1), 20))
    return [(kind, text if kind == "label" else shorten(text, share)) for kind, text in lines]


def _steps(card: Card) -> list[tuple[Step, list[Line]]]:
    steps = card.steps[:MAX_STEPS]
    return [(step, _lines(step, DETAIL_SIZE // len(steps))) for step in steps]


def _title(step: Step) -> str:
    return (
        "↳ " * step.depth
        + shorten(step.title, MAX_STEP_TITLE)
        + (" · stopped" if step.state == "stopped" else "")
    )


def _rich_text(lines: list[Line]) -> Json:
    elements = []
    for code, group in groupby(lines, lambda line: line[0] == "code"):
        texts = [
            {"type": "text", "text": "\n" * (number > 0) + literal(text)}
            | ({"style": {"bold": True}} if kind == "label" else {})
            for number, (kind, text) in enumerate(group)
        ]
        elements.append(
            {"type": "rich_text_preformatted" if code else "rich_text_section", "elements": texts}
        )
    return {"type": "rich_text", "elements": elements}


def _task(id: str, title: str, status: str, lines: list[Line]) -> Json:
    task: Json = {
        "type": "task_card",
        "task_id": id,
        "title": shorten(literal(title), MAX_TITLE),
        "status": status,
    }
    return task | {"details": _rich_text(lines)} if lines else task


def _summary(id: str, lines: list[str], status: str) -> list[Json]:
    """The first line is the title, and is said again below if it is too long for one."""
    rest = lines[1:] if lines and len(lines[0]) <= MAX_TITLE else lines
    details = [("text", shorten(line, MAX_LINE)) for line in rest if line]
    return [_task(id, lines[0], status, details)] if lines else []


def _tasks(card: Card) -> list[Json]:
    """Slack draws the folded line's spinner or mark from its tasks, so one of them has the run's state."""
    overall = {"running": "in_progress", "waiting": "pending", "failed": "error"}.get(card.state, "complete")
    # A failed run's last line is its error, which is what the red mark should stand beside.
    outro = card.outro[-1:] + card.outro[:-1] if card.state == "failed" else card.outro
    busy = any(step.state == "running" for step in card.steps)
    tasks = _summary("intro", card.intro, "complete" if busy or card.outro else overall)
    for number, (step, lines) in enumerate(_steps(card)):
        tasks.append(_task(f"step-{number}", _title(step), _STATUS[step.state], lines))
    if len(card.steps) > MAX_STEPS:
        tasks.append(_task("more", f"and {len(card.steps) - MAX_STEPS} more", overall, []))
    return tasks + _summary("outro", outro, overall) or [_task("intro", card.headline, overall, [])]


def _controls(card: Card, *more: Button) -> list[Json]:
    """A plan holds no buttons, so the chips' go under it: one as it is, several as a menu."""
    chips = [(step, chip, chip.open) for step in card.steps for chip in step.chips if chip.open]
    if len(chips) <= 1:
        return actions([*card.buttons, *(opener for _, _, opener in chips), *more])
    options = [
        option(f"{number}. {step.id} · {chip.label}", opener.command)
        for number, (step, chip, opener) in enumerate(chips, 1)
    ]
    menu = {
        "type": "static_select",
        "action_id": "command-menu",
        "placeholder": plain_text(chips[0][2].label, 150),
        "options": options[-100:],
    }
    row = actions([*card.buttons, *more]) or [{"type": "actions", "elements": []}]
    row[-1]["elements"].append(menu)
    return row


def card_blocks(card: Card) -> list[Json]:
    """The `block_id` never changes, or each edit would fold the card shut."""
    plan = {
        "type": "plan",
        "block_id": f"card-{card.id}",
        "title": shorten(literal(card.headline), MAX_TITLE),
        "tasks": _tasks(card),
    }
    return [plan, *_controls(card)]


def details(card: Card) -> str:
    """All that unfolding shows, as plain text."""
    lines = [shorten(line, MAX_LINE) for line in card.intro]
    for step, more in _steps(card):
        lines += [
            f"{_MARKS[step.state]} {_title(step)}",
            *(f"    {text}" for _, text in more),
        ]
    return "\n".join(lines + [shorten(line, MAX_LINE) for line in card.outro])


def basic_card_blocks(card: Card, *, foldable: bool) -> list[Json]:
    """Where there is no `plan` block, a button folds the card."""
    foldable = foldable and bool(card.toggle)
    blocks = [{"type": "context", "elements": [plain_text(card.headline)]}]
    if (card.open or not foldable) and (text := details(card)):
        blocks += [section(plain_text(text[start : start + 2000])) for start in range(0, len(text), 2000)]
    toggle = [Button("Hide details" if card.open else "Details", card.toggle)] if foldable else []
    return blocks + _controls(card, *toggle)
