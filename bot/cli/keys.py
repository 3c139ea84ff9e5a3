"""`threadcrew keys`."""

import re
import time
from collections.abc import Sequence
from typing import Any

import click

from adapters.terminal.adapter import operator
from bot.admin import audit
from bot.api.keys import digest, new_key
from bot.app import open_app
from bot.cli.runner import progress
from bot.errors import Refusal
from bot.settings import Installation


async def create(install: Installation, name: str, teams: Sequence[str], per_hour: int | None) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,59}", name):
        raise Refusal("A key's name is letters, digits, _, . or -, 60 at most.")
    async with open_app(install, progress) as app:
        allowed = [(await app.teams.live(team)).team.name for team in teams]
        if not await app.store.keys.add(name, digest(key := new_key()), allowed or None, per_hour or 0):
            raise Refusal(f"The name {name} is taken. Choose another, or use `keys rotate {name}`.")
        await audit.record(app, operator(), "keys", f"create {name}")
    click.echo(key)


async def _change(install: Installation, name: str, action: str, **values: Any) -> None:
    async with open_app(install, progress) as app:
        if not await app.store.keys.change(name, **values):
            raise Refusal(f"There is no valid key {name}. `keys list` shows them.")
        await audit.record(app, operator(), "keys", f"{action} {name}")


async def rotate(install: Installation, name: str) -> None:
    await _change(install, name, "rotate", digest=digest(key := new_key()))
    click.echo(key)


async def revoke(install: Installation, name: str) -> None:
    await _change(install, name, "revoke", revoked=time.time())
    click.echo(f"Revoked {name}.")


async def show(install: Installation) -> None:
    async with open_app(install, progress) as app:
        keys = await app.store.keys.all()
    for key in keys:
        limit = key.per_hour or install.settings.limits.turns_per_person_hour
        state = "revoked" if key.revoked else f"{', '.join(key.teams or ['all teams'])} · {limit:,} an hour"
        click.echo(f"{key.name} · made {time.strftime('%Y-%m-%d', time.gmtime(key.created))} · {state}")
    if not keys:
        click.echo("There are no keys. `threadcrew keys create NAME` makes one.")
