"""Teams to start from. They name only built-in tools, so each runs on any installation."""

from pathlib import Path

from harnesses.team import Team


def templates() -> dict[str, Team]:
    """Every template, by name."""
    return {path.stem: Team.load(path) for path in sorted(Path(__file__).parent.glob("*.yaml"))}
