"""An `mcp` resource's settings."""

from itertools import pairwise
from typing import Self

from pydantic import Field, model_validator

from harnesses.tools.masking import Mask, Word, secrets_in
from harnesses.yaml_files import Strict


class Options(Strict):
    command: list[Word] = []
    """A program and its arguments, for a server over stdio."""
    env: dict[str, Word] = {}
    """That program's whole environment."""
    url: str = Field("", pattern=r"^https?://\S+$")
    headers: dict[str, Word] = {}
    tools: list[str] | None = None
    """The only tools to offer. Left out, all are offered."""
    read_only: list[str] = []
    """Tools that need no approval."""
    shared: bool = False
    """All threads use one session, and so see whatever the server keeps in it."""
    seconds: float = Field(60, gt=0)
    """For one call."""
    connect_seconds: float = Field(20, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        if (self.env and self.url) or (self.headers and self.command):
            raise ValueError("`env` goes with `command`, and `headers` with `url`")
        if self.tools is not None and (
            missing := [name for name in self.read_only if name not in self.tools]
        ):
            raise ValueError(f"{missing[0]} is in `read_only`, so add it to `tools` too")
        return self

    def mask(self) -> Mask:
        arguments = {
            f"{n} {before if before.startswith('-') and '=' not in before else ''}": word
            for n, (before, word) in enumerate(pairwise(self.command))
        }
        return Mask(secrets_in({"url": self.url, **arguments, **self.env, **self.headers}))


class Entry(Strict):
    mcp: Options
