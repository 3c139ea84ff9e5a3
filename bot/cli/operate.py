"""Commands for whoever runs the installation."""

from bot import logs
from bot.app import open_app
from bot.cli.runner import progress
from bot.settings import Installation


async def serve(install: Installation, port: int | None) -> None:
    from bot.serve import serve

    logs.configure("INFO")
    async with open_app(install, progress) as app:
        await serve(app, port)
