"""A team: Prime and its specialists. It only names resources and models, so it is safe to edit from chat."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, WithJsonSchema, field_validator, model_validator

from harnesses.yaml_files import Strict, dump_yaml, parse_yaml, read_yaml, validate

NAME = r"[A-Za-z][A-Za-z0-9_-]{0,63}"
SUMMARY = 300
MAX_LEVELS = 3
"""A specialist, its subagents, and theirs."""


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError("a name is a letter, then letters, digits, _ or -, 64 at most")
    return name


Name = Annotated[str, AfterValidator(_check_name), WithJsonSchema({"type": "string", "pattern": f"^{NAME}$"})]
MemoryScope = Literal["team", "channel", "person"]


def opening(text: str, limit: int = SUMMARY) -> str:
    """The start of a text on one line, cut at a sentence where one ends in time."""
    line = " ".join(text[: limit * 4].split())
    if len(line) <= limit:
        return line
    sentences = re.match(r".*(?:[.!?](?= )|[。！？](?=.))", line[: limit + 1])
    return sentences[0] if sentences else line[: limit - 1].rsplit(" ", 1)[0] + "…"


class Prime(Strict):
    """The agent that reads each question, routes it and writes the answer."""

    instructions: str = ""
    model: str | None = None
    """Leave it out for the installation's model."""
    handoff: Literal["auto", "always"] = "auto"
    """With `auto`, a lone specialist answers the thread itself, which saves a model call."""
    handoff_limit: int = Field(4000, ge=160, le=20_000)
    """How many characters of each specialist's answer Prime reads."""


class Playbook(Strict):
    """Instructions that an agent reads only when it needs them."""

    name: str = Field(min_length=1, max_length=64)
    """Anything but letters and digits becomes `-`."""
    when: str = Field("", max_length=300)
    """When to use it. Left out, it is the content's first line."""
    content: str = Field(min_length=1, max_length=60_000)

    @field_validator("name")
    @classmethod
    def _plain_name(cls, name: str) -> str:
        if not (plain := re.sub(r"[\W_]+", "-", name).strip("-")):
            raise ValueError("put a letter or digit in it")
        return plain

    @property
    def cue(self) -> str:
        """When to use it, on one line."""
        return opening(self.when.strip() or self.content.strip().partition("\n")[0].lstrip("# "))


class Specialist(Strict):
    """An agent with its own instructions and tools. A subagent has the same fields."""

    summary: str = Field("", max_length=SUMMARY)
    """What Prime reads when it routes. Left out, it is the start of the instructions."""
    instructions: str = ""
    model: str | None = None
    """Leave it out for Prime's model or, in a subagent, its parent's."""
    tools: list[Name] = []
    """Names of resources and built-in tools."""
    agent: Name | None = None
    """A coding agent among the resources. It does the work in place of our loop, and is offered any `tools`."""
    playbooks: list[Playbook] = Field([], max_length=40)
    profile: Name = "focused"
    """How the agent runs: `focused`, `delegating`, `router`, or a profile that was added."""
    subagents: dict[Name, "Specialist"] = Field({}, max_length=20)
    """Agents that this one may hand work to. Its profile must allow delegation."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.agent and self.subagents:
            raise ValueError("a coding agent cannot have subagents; remove `agent` or `subagents`")
        names = [playbook.name.casefold() for playbook in self.playbooks]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two playbooks are named {twice[0]}; rename one")
        return self

    @property
    def purpose(self) -> str:
        """What whoever hands out work is told of this agent."""
        return self.summary.strip() or opening(self.instructions)


class Uploads(Strict):
    """What people may attach. Left out, each is on in chat and off in the API."""

    images: bool | None = None
    files: bool | None = None


class Memory(Strict):
    """What outlasts a thread, and who shares it."""

    notes: MemoryScope | None = None
    """Short facts that agents write down, and that every later prompt in the scope holds."""
    folders: dict[Name, MemoryScope] = Field({}, max_length=8)
    """Folders of text files that agents write, and read on demand."""


class Team(Strict):
    """A Threadcrew team."""

    name: Name
    description: str = Field("", max_length=300)
    starters: list[Annotated[str, Field(max_length=300)]] = Field([], max_length=5)
    """Questions offered to newcomers."""
    prime: Prime = Prime()
    specialists: dict[Name, Specialist] = Field(min_length=1, max_length=40)
    uploads: Uploads = Uploads()
    memory: Memory = Memory()

    @model_validator(mode="after")
    def _shallow(self) -> Self:
        for path, _ in self.agents():
            if path.count("/") >= MAX_LEVELS:
                raise ValueError(f"{field_of(path)}: agents nest {MAX_LEVELS} deep at most; move it up")
        return self

    @classmethod
    def load(cls, path: str | Path) -> "Team":
        """Read a team file. With no `name`, the team is named after the file."""
        path = Path(path)
        return validate(cls, {"name": path.stem} | read_yaml(path), str(path))

    @classmethod
    def parse(cls, text: str | bytes, origin: str = "team") -> "Team":
        return validate(cls, parse_yaml(text, origin), origin)

    def to_yaml(self) -> str:
        """What `parse` reads back as an equal team. Defaults are left out."""
        return dump_yaml(self.model_dump(exclude_defaults=True))

    def agents(self) -> Iterator[tuple[str, Specialist]]:
        """Every specialist and subagent with its path, such as `lead/helper`, parents first."""
        return _walk(self.specialists, "")

    @property
    def resources(self) -> set[str]:
        """Every resource and built-in tool that the team names."""
        return {name for _, agent in self.agents() for name in (*agent.tools, agent.agent) if name}

    @property
    def models(self) -> set[str]:
        """Every model that the team names."""
        return {model for model in (self.prime.model, *(a.model for _, a in self.agents())) if model}

    @property
    def profiles(self) -> set[str]:
        return {agent.profile for _, agent in self.agents()}


def _walk(agents: Mapping[str, Specialist], parent: str) -> Iterator[tuple[str, Specialist]]:
    for name, agent in agents.items():
        yield parent + name, agent
        yield from _walk(agent.subagents, f"{parent}{name}/")


def field_of(path: str) -> str:
    """Where the agent with this path stands in a team file."""
    return "specialists." + path.replace("/", ".subagents.")


def json_schema() -> dict[str, Any]:
    """For editors. A file may leave `name` out, as it is then named after the file."""
    schema = Team.model_json_schema()
    schema["required"].remove("name")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
