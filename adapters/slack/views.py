"""Forms, dialogs and the Home tab."""

import json

from adapters.base import PlatformError
from adapters.outbound import Field, Form, Note, Post
from adapters.slack import Json, pieces
from adapters.slack.blocks import note_block, option, plain_text
from adapters.slack.drawing import basic_blocks

MAX_BLOCKS = 100
MAX_INPUT = 3000
MAX_CHOICE = 150


def _blocks(post: Post) -> list[Json]:
    blocks = [block for piece in pieces.split(post) for block in basic_blocks(piece.parts, foldable=False)]
    if len(blocks) > MAX_BLOCKS:
        blocks[MAX_BLOCKS - 1 :] = [note_block(Note("There is more than Slack can show here."))]
    return blocks or [note_block(Note("There is nothing to show."))]


def _view(kind: str, blocks: list[Json], state: Json) -> Json:
    """`state` comes back with every click and submission, so a view outlives a restart."""
    return {
        "type": kind,
        "callback_id": "threadcrew",
        "private_metadata": json.dumps(state),
        "blocks": blocks,
    }


def state_of(view: Json) -> Json:
    state: Json = json.loads(view.get("private_metadata") or "{}")
    return state


def home(post: Post, state: Json) -> Json:
    return _view("home", _blocks(post), state)


def dialog(post: Post, state: Json) -> Json:
    return _view("modal", _blocks(post), state) | {
        "title": plain_text("Threadcrew"),
        "close": plain_text("Close"),
    }


def form(form: Form, state: Json) -> Json:
    view = _view("modal", [_input(field) for field in form.fields], state | {"command": form.command})
    return view | {
        "title": plain_text(form.title, 24),
        "submit": plain_text("Save"),
        "close": plain_text("Cancel"),
    }


def _input(field: Field) -> Json:
    if len(field.value) > MAX_INPUT or any(len(choice) > MAX_CHOICE for choice in field.choices):
        raise PlatformError(
            f"{field.label} is longer than a Slack form can hold ({MAX_INPUT:,} characters), so I did not open it."
        )
    element: Json
    if field.choices:
        options = {choice: option(choice, choice or " ") for choice in field.choices}
        element = {"type": "static_select", "options": list(options.values())}
        element |= {"initial_option": options[field.value]} if field.value in options else {}
    else:
        element = {"type": "plain_text_input", "multiline": field.multiline}
        element |= {"initial_value": field.value} if field.value else {}
    return {
        "type": "input",
        "block_id": field.name,
        "label": plain_text(field.label, 2000),
        "optional": not field.required,
        "element": element | {"action_id": "value"},
    }


def values(view: Json) -> dict[str, str]:
    found = {}
    for name, inputs in ((view.get("state") or {}).get("values") or {}).items():
        for given in inputs.values():
            found[name] = given.get("value") or (given.get("selected_option") or {}).get("value", "").strip()
    return found
