"""A form as a modal, and its values when it comes back."""

from adapters.base import PlatformError
from adapters.discord import widgets
from adapters.discord.rest import Json
from adapters.discord.widgets import walk
from adapters.markdown import shorten, utf16_size
from adapters.outbound import Field, Form

MAX_TITLE = 45
MAX_VALUE = 4000


def draw_form(form: Form) -> Json:
    """Raises PlatformError for a value that would not fit, since saving it cut would lose the rest."""
    for field in form.fields:
        if utf16_size(field.value) > MAX_VALUE:
            raise PlatformError(
                f"{field.label} is too long for a Discord form, which holds {MAX_VALUE:,} characters."
            )
    fields = [_labelled(field) for field in form.fields]
    return {"custom_id": form.command, "title": shorten(form.title, MAX_TITLE), "components": fields}


def _labelled(field: Field) -> Json:
    label = shorten(field.label, MAX_TITLE)
    rest = {"description": shorten(field.label, 100)} if label != field.label else {}
    control = {"custom_id": field.name, "required": field.required} | _control(field)
    return {"type": widgets.LABEL, "label": label, "component": control} | rest


def _control(field: Field) -> Json:
    if field.choices:
        options = [
            {"label": shorten(choice, 100), "value": choice, "default": choice == field.value}
            for choice in field.choices
            if choice
        ]
        return {"type": widgets.SELECT, "options": options, "min_values": int(field.required)}
    style = 2 if field.multiline or "\n" in field.value else 1
    return {"type": widgets.TEXT_INPUT, "style": style} | ({"value": field.value} if field.value else {})


def values(data: Json) -> dict[str, str]:
    return {
        control["custom_id"]: control.get("value") or "".join(control.get("values") or ())
        for control in walk(data)
        if "custom_id" in control
    }
