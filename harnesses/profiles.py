"""Profiles: how an agent runs, apart from what it knows."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harnesses.errors import ConfigError
from harnesses.team import Name, Team, field_of
from harnesses.yaml_files import Strict, dump_yaml, parse_yaml, validate

BuiltIn = Literal["delegation", "todo", "scratch_files", "playbooks"]

BUILT_IN_TOOLS: Mapping[BuiltIn, tuple[str, ...]] = {
    "delegation": ("delegate",),
    "todo": ("write_todos",),
    "scratch_files": ("write_scratch", "read_scratch"),
    "playbooks": ("read_playbook",),
}
"""The tools, as the model sees them, that each choice in `Profile.built_ins` shows."""

GENERAL_PURPOSE = "general-purpose"


class Profile(Strict):
    name: Name
    description: str = Field("", max_length=300)
    own_tools: bool = True
    """The agent sees the tools that its team gives it."""
    built_ins: list[BuiltIn] = ["playbooks"]
    suffix: str = Field("", max_length=4000)
    """Added to the end of the agent's instructions."""
    tool_descriptions: dict[str, Annotated[str, Field(max_length=2000)]] = Field({}, max_length=100)
    """By tool name: what the model is told in place of the tool's own description."""
    general_purpose: bool = False
    """Add a subagent named `general-purpose`, which has the agent's own tools."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.general_purpose and not self.delegates:
            raise ValueError("general_purpose needs `delegation` in built_ins; add it")
        return self

    @classmethod
    def parse(cls, text: str | bytes, origin: str = "profile") -> "Profile":
        return validate(cls, parse_yaml(text, origin), origin)

    def to_yaml(self) -> str:
        return dump_yaml(self.model_dump())

    @property
    def delegates(self) -> bool:
        return "delegation" in self.built_ins


PROFILES: Mapping[str, Profile] = {
    profile.name: profile
    for profile in (
        Profile.model_construct(name="focused", description="Its own tools, and no delegation."),
        Profile.model_construct(
            name="delegating",
            description="Its own tools and its subagents, with a to-do list and scratch files.",
            built_ins=["delegation", "todo", "scratch_files", "playbooks"],
        ),
        Profile.model_construct(
            name="router",
            description="Its subagents only.",
            own_tools=False,
            built_ins=["delegation", "playbooks"],
            suffix="Hand every task to a subagent, and answer from their results.",
        ),
    )
}


def check_profiles(team: Team, profiles: Mapping[str, Profile]) -> None:
    """Raises ConfigError unless every agent's profile is among these, and suits it."""
    for path, agent in team.agents():
        where = f"Team {team.name}: {field_of(path)}.profile"
        if (profile := profiles.get(agent.profile)) is None:
            raise ConfigError(f"{where}: there is no profile {agent.profile}. Known: {', '.join(profiles)}.")
        if agent.subagents and not profile.delegates:
            raise ConfigError(
                f"{where}: {agent.profile} has no delegation, so the subagents could never run. "
                "Choose a profile that has it, such as delegating or router."
            )
