"""A team: Prime and its specialists. It only names resources and models, so it is safe to edit from chat."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from harnesses.yaml_files import Strict, parse_yaml, read_yaml, validate


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ValueError("a name is a letter, then letters, digits, _ or -, 64 at most")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


class Prime(Strict):
    instructions: str = ""
    model: str | None = None
    """Leave it out for the installation's model."""
    handoff: Literal["auto", "always"] = "auto"
    """With `auto`, a lone specialist answers the thread itself, which saves a model call."""
    handoff_limit: int = Field(4000, ge=160, le=20_000)
    """How many characters of each specialist's answer Prime reads."""


class Specialist(Strict):
    summary: str = Field("", max_length=300)
    """What Prime reads when it routes."""
    instructions: str = ""
    model: str | None = None
    """Leave it out for Prime's model."""
    tools: list[Name] = []
    """Names of resources and built-in tools."""


class Uploads(Strict):
    """What people may attach. Left out, each is on in chat and off in the API."""

    images: bool | None = None
    files: bool | None = None


class Team(Strict):
    name: Name
    description: str = Field("", max_length=300)
    starters: list[Annotated[str, Field(max_length=300)]] = Field([], max_length=5)
    """Questions offered to newcomers."""
    prime: Prime = Prime()
    specialists: dict[Name, Specialist] = Field(min_length=1, max_length=40)
    uploads: Uploads = Uploads()

    @classmethod
    def load(cls, path: str | Path) -> "Team":
        """Read a team file. With no `name`, the team is named after the file."""
        path = Path(path)
        return validate(cls, {"name": path.stem} | read_yaml(path), str(path))

    @classmethod
    def parse(cls, text: str | bytes, origin: str = "team") -> "Team":
        return validate(cls, parse_yaml(text, origin), origin)

    @property
    def resources(self) -> set[str]:
        """Every resource and built-in tool that the team names."""
        return {name for specialist in self.specialists.values() for name in specialist.tools}

    @property
    def models(self) -> set[str]:
        """Every model that the team names."""
        return {model for model in (self.prime.model, *(s.model for s in self.specialists.values())) if model}
