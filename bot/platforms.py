"""The chat platforms that have tokens."""

from pydantic import ValidationError

from adapters.base import Adapter
from adapters.platforms import setup
from bot.settings import Installation
from harnesses.errors import ConfigError, first_problem


def configure(install: Installation, name: str) -> Adapter | None:
    try:
        return setup(name).configure(install.platforms[name])
    except ValidationError as error:
        raise ConfigError(f"{install.file}: {name}.{first_problem(error)}") from error


def configured(install: Installation) -> list[Adapter]:
    return [adapter for name in install.platforms if (adapter := configure(install, name))]
