"""Discord on loopback: a gateway and a REST API that refuse what the real ones refuse."""

from tests.support.discord.stage import DiscordStage

__all__ = ["DiscordStage"]
