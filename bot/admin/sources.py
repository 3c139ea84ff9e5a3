"""Team files and built-in profiles become versions too, without overwriting what was edited in chat."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from adapters.inbound import Person
from bot.admin.audit import act
from bot.admin.merge import merge
from bot.admin.state import State
from harnesses.errors import ConfigError
from harnesses.profiles import PROFILES, Profile
from harnesses.team import Team
from harnesses.yaml_files import validate
from storage.admin.library import Body, Change, Subject

if TYPE_CHECKING:
    from bot.app import App

log = structlog.get_logger()

FILE = Person("", "team file", "admin")
RELEASE = Person("", "Threadcrew", "admin")


def body_of(document: Team | Profile) -> Body:
    return document.model_dump(mode="json", exclude_defaults=True)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))


def fingerprint(folder: Path) -> list[tuple[str, int, int]]:
    """Changes whenever a team file does."""
    stats = [(path.name, path.stat()) for path in _files(folder) if path.exists()]
    return [(name, stat.st_mtime_ns, stat.st_size) for name, stat in stats]


def read_teams(folder: Path) -> dict[str, Team]:
    teams: dict[str, Team] = {}
    for path in _files(folder):
        team = Team.load(path)
        if teams.setdefault(team.name, team) is not team:
            raise ConfigError(f"{path}: name: another file here is also the team {team.name}; rename one.")
    return teams


async def is_set_aside(app: "App", subject: Subject, team: Team) -> bool:
    """The file is as it was, and chat has moved on: what it names need not exist any more."""
    if subject.source != body_of(team):
        return False
    return subject.deleted or await app.teams.version(subject.name, subject.live) != team


async def changes(app: "App", state: State, files: dict[str, Team]) -> list[Change]:
    """What brings the stored teams and profiles in line with their sources."""
    found = [await _follow_built_in(app, state.slot("profile", name)) for name in PROFILES]
    found += [await _follow_file(app, state.slot("team", name), team) for name, team in files.items()]
    for subject in state.subjects.values():
        if subject.kind == "team" and subject.source and subject.name not in files:
            found.append(await _file_removed(app, subject))
    numbered, serial = [], len(state.subjects)
    for change in filter(None, found):
        if (change.subject.kind, change.subject.name) not in state.subjects:
            change = replace(change, subject=replace(change.subject, serial=(serial := serial + 1)))
        numbered.append(change)
    return numbered


def _taken(subject: Subject, source: Body, by: Person, note: str) -> Change:
    number = subject.latest + 1
    taken = replace(subject, latest=number, live=number, deleted=False, source=source, behind=False)
    return Change(taken, act(by, "publish", f"{subject.kind} {subject.name} v{number}: {note}"), source, note)


async def _bodies(app: "App", subject: Subject) -> tuple[Body, Body]:
    """Of the live version and the latest."""
    live = await app.teams.body(subject.kind, subject.name, subject.live)
    return live, await app.teams.body(subject.kind, subject.name, subject.latest)


async def _follow_built_in(app: "App", subject: Subject) -> Change | None:
    if (source := body_of(PROFILES[subject.name])) == subject.source:
        return None
    if subject.deleted or all(body in (subject.source, source) for body in await _bodies(app, subject)):
        return _taken(subject, source, RELEASE, "built in")
    return Change(replace(subject, source=source, behind=True))


async def _follow_file(app: "App", subject: Subject, team: Team) -> Change | None:
    if (source := body_of(team)) == subject.source:
        return None
    if subject.deleted:
        return _taken(subject, source, FILE, "from the file")
    live, latest = await _bodies(app, subject)
    if source == live:
        return Change(replace(subject, source=source, behind=False))
    merged, clashes = merge(subject.source or {}, latest, source)
    keeps_every_edit = all(merge(subject.source, body, source) == (source, []) for body in (live, latest))
    if source == latest or keeps_every_edit:
        return _taken(subject, source, FILE, "from the file")
    note = "the file changed; merged with the edits from chat"
    try:
        merged = body_of(validate(Team, merged, team.name))
    except ConfigError:
        merged, note = source, "the file changed, and does not fit with the edits from chat"
    else:
        note += f", except in {', '.join(clashes)}" if clashes else ""
    log.warning("team file saved as a draft, since the team was edited in chat", team=team.name)
    draft = replace(subject, latest=subject.latest + 1, source=source, behind=True)
    return Change(draft, act(FILE, "edit", f"team {team.name} v{draft.latest}: {note}"), merged, note)


async def _file_removed(app: "App", subject: Subject) -> Change:
    """The team goes with its file, unless it was edited in chat."""
    orphan = replace(subject, source=None, behind=False)
    if subject.deleted or any(body != subject.source for body in await _bodies(app, subject)):
        return Change(orphan)
    return Change(
        replace(orphan, deleted=True), act(FILE, "delete", f"team {subject.name}: its file is gone")
    )
