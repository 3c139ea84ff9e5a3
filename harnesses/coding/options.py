"""An `agent` resource's settings, and the presets that they start from."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from harnesses.events import Json
from harnesses.tools.masking import Word
from harnesses.tools.sandbox.box import Limits
from harnesses.yaml_files import Strict, read_yaml

HOST = re.compile(r"(?P<wild>\*\.)?(?P<name>[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(:(?P<port>\d{1,5}))?")


def _check_host(host: str) -> str:
    if not HOST.fullmatch(host.lower()):
        raise ValueError("write a host as example.org, *.example.org or example.org:8443")
    return host.lower()


HostName = Annotated[str, AfterValidator(_check_host)]


class Preset(Strict):
    command: list[str]
    install: str = ""
    """How to get the program, for `doctor` to print."""
    steerable: bool = False
    """It takes up its work again well after `session/cancel`, so a correction need not wait for the end."""
    credentials: list[str] = []
    """It cannot use our gateway, and needs one of these variables."""
    model_hosts: list[HostName] = []
    """Where it sends that credential."""
    env: dict[str, Word] = {}
    files: dict[str, str | Json] = {}
    """Written before each turn. A mapping is written as JSON."""


class Presets(Strict):
    hosts: list[HostName]
    presets: dict[str, Preset]


@cache
def known() -> Presets:
    return Presets.model_validate(read_yaml(Path(__file__).with_name("presets.yaml")))


class Options(Limits):
    preset: str = ""
    command: list[Word] = []
    """Any ACP program, or a preset's program from another place."""
    mounts: list[Path] = []
    """Further host folders that the program needs. They are shown read-only, at the same paths."""
    credential: dict[str, str] = {}
    """The agent's own key for its model, by variable. Its use is then not metered."""
    env: dict[str, Word] = {}
    git_token: str = ""
    git_host: HostName = "github.com"
    hosts: list[HostName] | None = None
    """All that it may reach. Left out: for a preset, package registries and GitHub; else nothing."""
    steerable: bool | None = None
    plan_first: bool = False
    """Have it plan, and ask for approval before it changes anything."""
    seconds: float = Field(3600, gt=0)
    memory_mb: int = Field(2048, ge=128)
    processes: int = Field(512, ge=4)
    disk_mb: int = Field(1024, ge=16)
    """For each of its workspace, its home and /tmp."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        presets = known().presets
        if not (self.preset in presets or (self.command and not self.preset)):
            raise ValueError(f"name a preset ({', '.join(presets)}), or give the `command` of an ACP agent")
        owners = {variable: name for name, preset in presets.items() for variable in preset.credentials}
        for name in self.env.keys() & {*owners, "OPENAI_API_KEY"}:
            raise ValueError(
                f"{name} in `env` would let the agent pass the meter unseen; put it in `credential`"
            )
        for name in self.credential if self.preset else ():
            if name not in self.base.credentials:
                bound = f"is bound to {owners[name]}" if name in owners else "is not its credential"
                takes = " or ".join(self.base.credentials) or "none, as it uses the gateway"
                raise ValueError(f"{name} {bound}; {self.preset} takes {takes}")
        return self

    @property
    def base(self) -> Preset:
        if self.preset:
            return known().presets[self.preset]
        gateway = {"OPENAI_BASE_URL": "$URL", "OPENAI_API_KEY": "$KEY", "OPENAI_MODEL": "$MODEL"}
        return Preset(command=self.command, env=gateway if self.metered else {})

    @property
    def title(self) -> str:
        return self.preset or Path(self.command[0]).name

    @property
    def metered(self) -> bool:
        return not self.credential and not (self.preset and known().presets[self.preset].credentials)

    @property
    def steers(self) -> bool:
        return self.base.steerable if self.steerable is None else self.steerable

    @property
    def allowed_hosts(self) -> list[str]:
        usual = known().hosts if self.preset else []
        return [*(usual if self.hosts is None else self.hosts), *self.base.model_hosts]


class Entry(Strict):
    agent: Options

    @field_validator("agent", mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"preset": value} if isinstance(value, str) else value


def fill(value: Any, names: Mapping[str, str | int]) -> Any:
    """A preset's value with the turn's own in place of $URL and the like."""
    if isinstance(value, dict):
        return {fill(key, names): fill(item, names) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if value.startswith("$") and value[1:] in names:
        return names[value[1:]]
    return re.sub(rf"\$({'|'.join(names)})\b", lambda found: str(names[found[1]]), value)
