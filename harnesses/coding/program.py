"""Find an agent's program on the host, and the least that a sandbox must see to run it."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from harnesses.coding.options import Options
from harnesses.errors import ConfigError
from harnesses.tools.sandbox.bubblewrap import PATH

AGENT = Path("/opt/agent")
NODE = Path("/opt/node")
SEARCH_PATH = f"{NODE}/bin:{PATH}"


@dataclass(slots=True)
class Program:
    found: Path
    command: list[str]
    """As it runs in the sandbox."""
    mounts: dict[str, Path]


def locate(options: Options, base: Path) -> Program:
    """Raises ConfigError, which says how to install it."""
    name, *arguments = options.command or options.base.command
    if not (found := shutil.which(base / os.path.expanduser(name) if "/" in name else name)):
        cure = f": `{options.base.install}`" if options.base.install else ""
        raise ConfigError(f"The coding agent {options.title} is not installed{cure}.", code="not_installed")
    file, folders = (
        Path(found).resolve(),
        [(base / folder.expanduser()).resolve() for folder in options.mounts],
    )
    if missing := [folder for folder in folders if not folder.exists()]:
        raise ConfigError(f"{missing[0].name}, in the `mounts` of {options.title}, does not exist.")
    mounts, inside = {str(folder): folder for folder in folders}, file
    if not any(file.is_relative_to(folder) for folder in folders):
        # An npm package needs the packages beside it; any other program is one file.
        root = next((folder for folder in reversed(file.parents) if folder.name == "node_modules"), file)
        mounts[str(AGENT / root.name)], inside = root, AGENT / file.relative_to(root.parent)
    return Program(Path(found), [str(inside), *arguments], mounts | _node())


def _node() -> dict[str, Path]:
    """Node from a version manager, which lies outside the system's folders."""
    if not (found := shutil.which("node")) or (node := Path(found).resolve()).is_relative_to("/usr"):
        return {}
    prefix = node.parent.parent
    if (prefix / "lib" / "node_modules" / "npm").is_dir():
        return {str(NODE / name): prefix / name for name in ("bin", "lib")}
    return {str(NODE / "bin" / "node"): node}
