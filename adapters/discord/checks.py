"""Discord's lines of `threadcrew doctor`."""

import discord
from discord.http import Route

from adapters.base import Check, PlatformError
from adapters.discord.gateway import NO_INTENT, Gateway
from adapters.discord.setup import PERMISSIONS, Options, guilds_line, invite_link

NAMES_SHOWN = 8


async def run_checks(options: Options, token: str) -> list[Check]:
    client, checks = Gateway(options, token), []
    try:
        await client.sign_in()
        checks += [Check(True, "Discord token", f"Signed in as {client.user}."), *_application(client)]
        checks += await _servers(client, options.guilds)
    except PlatformError as error:
        checks.append(Check(False, "Discord servers" if checks else "Discord token", str(error)))
    finally:
        await client.close()
    return checks


def _application(client: Gateway) -> list[Check]:
    flags = client.application_flags
    reads = flags.gateway_message_content or flags.gateway_message_content_limited
    checks = [Check(True, "Discord intent", "Message Content Intent is on." if reads else NO_INTENT)]
    if client.application and client.application.interactions_endpoint_url:
        mend = "Clear Interactions Endpoint URL under General Information, or /crew and buttons never arrive."
        checks.append(Check(False, "Discord interactions", mend))
    return checks


async def _servers(client: Gateway, listed: list[int]) -> list[Check]:
    found = await client.rest.call(Route("GET", "/users/@me/guilds"))
    names = {int(guild["id"]): guild["name"] for guild in found}
    invite = f"Invite it: {invite_link(client.application_id or '')}"
    if not listed:
        joined = ", ".join(f"{name} ({id})" for id, name in names.items())
        where = f"The bot is in {joined}." if names else f"The bot is in no server. {invite}"
        mend = f"discord.guilds lists none. {where} Set it in threadcrew.yaml: {guilds_line(list(names))}"
        return [Check(False, "Discord servers", mend)]
    checks = []
    for id in listed:
        if id in names:
            checks += await _channels(client, id)
        else:
            checks.append(Check(False, f"Discord server {id}", f"The bot is not in it. {invite}"))
    return checks


async def _channels(client: Gateway, id: int) -> list[Check]:
    """A channel where the bot may not speak at all is taken to be meant so, as for announcements."""
    through = client.rest.through
    guild = await through(lambda: client.fetch_guild(id, with_counts=False))
    me = await through(lambda: guild.fetch_member(int(client.me)))
    ready, silent, checks = [], [], []
    for channel in await through(guild.fetch_channels):
        allowed = channel.permissions_for(me)
        if not isinstance(channel, discord.TextChannel | discord.ForumChannel) or not allowed.view_channel:
            continue
        missing = ", ".join(name for name, bit in PERMISSIONS.items() if not allowed.value & bit)
        if not missing:
            ready.append(channel.name)
        elif allowed.send_messages:
            mend = f"Missing {missing}. Allow the bot's role these under Edit Channel › Permissions."
            checks.append(Check(False, f"Discord #{channel.name} in {guild.name}", mend))
        else:
            silent.append(channel.name)
    detail = (
        f"Ready in {_some(ready)}." if ready else "No channel gives the bot every permission that it needs."
    )
    if silent:
        detail += f" It lacks Send Messages in {_some(silent)}, and answers by DM when asked there."
    return [Check(bool(ready), f"Discord server {guild.name}", detail), *checks]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(f"#{name}" for name in names[:NAMES_SHOWN]) + more
