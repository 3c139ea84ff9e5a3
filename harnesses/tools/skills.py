"""A folder of skills: each is a folder with a `SKILL.md`, and is offered as a playbook."""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harnesses.errors import ConfigError, ToolError
from harnesses.events import Json, Output
from harnesses.team import Playbook, opening
from harnesses.tools.base import Context, Host, Resource, Tool
from harnesses.yaml_files import Strict, parse_yaml, validate

MAX_BYTES = 1_000_000
FRESH_SECONDS = 2.0
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Skill:
    playbook: Playbook
    folder: Path

    def read(self, name: str) -> str:
        try:
            return _read(self.folder, name)
        except ConfigError as error:
            raise ToolError(str(error)) from error


def _read(folder: Path, name: str) -> str:
    """A text file in the folder. Hidden files, and links that lead out of it, count as missing."""
    from harnesses.tools.documents.formats.text import decode

    origin = f"{folder.name}/{name}"
    try:
        path = (folder / name).resolve()
        if (
            any(part.startswith(".") for part in path.relative_to(folder.resolve()).parts)
            or not path.is_file()
        ):
            raise FileNotFoundError
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{origin} is over 1 MB.")
        return decode(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ConfigError(f"{origin} is not a text file that can be read.") from error


def _load(folder: Path) -> Skill:
    origin, text, about = f"{folder.name}/SKILL.md", _read(folder, "SKILL.md"), {}
    if front := _FRONT_MATTER.match(text):
        about, text = parse_yaml(f"\n{front[1]}", origin), text[front.end() :]
    fields = {
        "name": str(about.get("name") or folder.name),
        "when": opening(str(about.get("description") or "")),
        "content": text.strip(),
    }
    return Skill(validate(Playbook, fields, origin), folder)


class _Options(Strict):
    skills: Path


class Skills(Resource):
    """Added, changed and deleted skills are followed with no restart. A broken one is named and skipped."""

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder)
        self._loaded: dict[tuple[Path, int, int], Skill | str] = {}
        """By file, time and size: a skill, or what is wrong with it."""
        self._due = 0.0

    @classmethod
    def from_config(cls, name: str, options: Json, host: Host) -> "Skills":
        return cls(host.base / validate(_Options, options, f"resources.{name}").skills.expanduser())

    @classmethod
    async def tools(cls, held: Mapping[str, Self], context: Context) -> Sequence[Tool]:
        """Skills are read through the agent's one playbook tool."""
        return ()

    @classmethod
    async def brief(cls, held: Mapping[str, Self], task: str, context: Context) -> Output | None:
        notes = [f"{name}: {problem}" for name, skills in held.items() for problem in skills._problems()]
        return Output("", notes=notes) if notes else None

    async def skills(self) -> list[Skill]:
        if time.monotonic() >= self._due:
            self._loaded = await asyncio.to_thread(self._scan)
            self._due = time.monotonic() + FRESH_SECONDS
        return [skill for skill in self._loaded.values() if isinstance(skill, Skill)]

    async def check(self) -> str:
        skills = await self.skills()
        if problems := self._problems():
            raise ConfigError(f"{self._folder}: {' '.join(problems)}")
        return f"{len(skills)} skill{'s' * (len(skills) != 1)}"

    def _problems(self) -> list[str]:
        if not self._loaded:
            return ["No skill was found. Give each skill a folder with a SKILL.md in it."]
        return [f"A skill was skipped. {found}" for found in self._loaded.values() if isinstance(found, str)]

    def _scan(self) -> dict[tuple[Path, int, int], Skill | str]:
        loaded: dict[tuple[Path, int, int], Skill | str] = {}
        for file in [self._folder / "SKILL.md", *sorted(self._folder.glob("[!.]*/SKILL.md"))]:
            if file.is_file():
                key = (file, (status := file.stat()).st_mtime_ns, status.st_size)
                try:
                    loaded[key] = self._loaded.get(key) or _load(file.parent)
                except ConfigError as error:
                    loaded[key] = str(error)
        return loaded
