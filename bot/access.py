"""Who may ask, who may administer, and which resources are open to them."""

from typing import Literal

from adapters.inbound import Person, Place
from bot.errors import Refusal
from bot.settings import Settings
from harnesses.team import Team


def is_admin(settings: Settings, person: Person) -> bool:
    return person.standing == "admin" or person.id in settings.admins


def is_silent(settings: Settings, place: Place) -> bool:
    """Where another organisation can read, we say nothing unless the operator allows it."""
    return place.shared and not settings.access.shared_channels


def admit(settings: Settings, person: Person) -> None:
    """Raises Refusal for anyone who is not let in. Messages, commands and clicks all pass here."""
    access = settings.access
    if person.id in settings.admins:
        return
    if person.standing == "guest" and not access.guests:
        raise Refusal("I don't answer guests here. The operator can allow it with `access.guests`.")
    if person.standing == "outsider" and not access.outsiders:
        raise Refusal("I only answer people of the organisation that runs me.")
    if person.standing == "bot" and person.id not in access.bots:
        raise Refusal("I don't answer bots.")


def closed_resources(settings: Settings, channel: str, person: str) -> frozenset[str]:
    """Resources whose fence keeps this person out here. With both lists, both must name them.

    An API key is its own channel, so either list can name it.
    """
    closed = set()
    for name, entry in settings.resources.items():
        checks = [
            id in ids for id, ids in ((channel, entry.channels), (person, entry.people)) if ids is not None
        ]
        if checks and not (any(checks) if channel == person else all(checks)):
            closed.add(name)
    return frozenset(closed)


def audience(
    settings: Settings, place: Place, team: Team, closed: frozenset[str]
) -> Literal["thread", "channel", "everyone"]:
    """How far what a turn learns may travel. What may have come through a fence stays where it was asked."""
    entries = [settings.resources[name] for name in team.resources - closed if name in settings.resources]
    if not place.direct and any(entry.people is not None for entry in entries):
        return "thread"
    fenced = any(entry.channels is not None for entry in entries)
    return "channel" if place.audience == "everyone" and (fenced or place.shared) else place.audience
