"""An installation's models and resources. They need no database."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from bot.settings import Installation
from harnesses.errors import ConfigError
from harnesses.models import Models
from harnesses.tools.base import Host
from harnesses.tools.catalog import Catalog


@asynccontextmanager
async def open_catalog(install: Installation, progress: Callable[[str], None]) -> AsyncIterator[Catalog]:
    settings, cache = install.settings, install.home / "cache"
    try:
        install.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ConfigError(
            f"Cannot write to {install.home}: {error.strerror}. Set THREADCREW_HOME."
        ) from error
    models = Models(settings.model, settings.providers, progress=progress)
    declared = {name: entry.model_extra or {} for name, entry in settings.resources.items()}
    catalog = Catalog(declared, Host(install.base, cache, models, progress))
    try:
        yield catalog
    finally:
        await catalog.close()
        await models.close()
