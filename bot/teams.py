"""Which teams exist, and which one answers where."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from adapters.inbound import Place
from bot.errors import Refusal
from harnesses.errors import ConfigError
from harnesses.harness import Harness
from harnesses.team import Team

if TYPE_CHECKING:
    from bot.app import App


@dataclass(frozen=True, slots=True)
class Version:
    """A team as it stood at one time. A run keeps the one that it started with."""

    team: Team
    number: int


class Teams:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._teams: dict[str, Team] = {}

    async def start(self) -> None:
        """Read the team files. Raises ConfigError for one that is wrong."""
        install = self._app.install
        folder = install.base / (install.settings.teams or "teams")
        for path in sorted(folder.glob("*.y*ml")):
            team = Team.load(path)
            Harness(team, self._app.models, self._app.resources)
            self._teams[team.name] = team
        if (default := install.settings.default_team) and default not in self._teams:
            raise ConfigError(f"{install.file}: default_team: {folder} has no team named {default}.")

    async def names(self) -> list[str]:
        return list(self._teams)

    async def live(self, name: str) -> Version:
        """The published version. Raises Refusal with code `no_team`."""
        if name not in self._teams:
            raise Refusal(
                f"There is no team {name}. There are: {', '.join(self._teams) or 'none'}.", "no_team"
            )
        return Version(self._teams[name], 1)

    async def version(self, name: str, number: int) -> Team:
        return (await self.live(name)).team

    async def for_place(self, place: Place, thread_team: str = "") -> Version | None:
        """The team that answers here, or None where we are told to be silent. A thread keeps its team."""
        name = thread_team or self._app.settings.default_team or next(iter(self._teams), "")
        return await self.live(name)
