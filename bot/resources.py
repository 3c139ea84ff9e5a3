"""An installation's models and resources. They need no database."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from bot.settings import Installation
from harnesses.models import Models
from harnesses.tools.base import Host
from harnesses.tools.catalog import Catalog


@asynccontextmanager
async def open_catalog(install: Installation, progress: Callable[[str], None]) -> AsyncIterator[Catalog]:
    install.make_home()
    settings = install.settings
    models = Models(settings.model, settings.providers, base=install.base, progress=progress)
    declared = {name: entry.model_extra or {} for name, entry in settings.resources.items()}
    catalog = Catalog(declared, Host(install.base, install.cache, models, progress))
    try:
        yield catalog
    finally:
        await catalog.close()
        await models.close()
