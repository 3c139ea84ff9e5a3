"""The command that starts a sandbox: all that it can see is listed here."""

import os
import platform
import shutil
import site
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from harnesses.errors import HarnessError
from harnesses.tools.sandbox import seccomp
from harnesses.tools.sandbox.inside.wire import HOME, MB, MEMORY, OUTPUT, WORKSPACE

INSIDE = Path(__file__).with_name("inside")
NOBODY = 65534
USER = 1000

# Not all of /usr: containers often keep an application, with its secrets, in /usr/src.
SYSTEM = (
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "include", "share")),
    *(f"/usr/local/{name}" for name in ("bin", "lib", "include", "share")),
    *("/bin", "/sbin", "/lib", "/lib64"),
    *("/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/ssl/certs"),
)
ETC = {
    "passwd": f"sandbox:x:{USER}:{USER}::{HOME}:/bin/bash\n",
    "group": f"sandbox:x:{USER}:\n",
    "hosts": "127.0.0.1 localhost sandbox\n",
}
PATH = "/opt/python/bin:/usr/local/bin:/usr/bin:/bin"
ENVIRONMENT = {
    "PATH": PATH,
    "HOME": HOME,
    "LANG": "C.UTF-8",
    "LD_LIBRARY_PATH": "/opt/python/lib",
    "PYTHONUNBUFFERED": "1",
    "MPLBACKEND": "agg",
    "MPLCONFIGDIR": "/tmp/.matplotlib",
    "OPENBLAS_NUM_THREADS": "1",  # threads do not survive the keeper's fork
}


class Unavailable(HarnessError):
    """This machine cannot run a sandbox. The message is for the operator, and may hold host paths."""

    code = "no_sandbox"


def packages() -> list[str]:
    """The folders that this Python's packages are installed in."""
    folders = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    return [folder for folder in folders if os.path.isdir(folder)]


def shown_packages() -> dict[str, Path]:
    """The same, by their paths in a sandbox."""
    return {f"/opt/packages{n or ''}": Path(folder) for n, folder in enumerate(packages())}


def command(
    mounts: Mapping[str, Path], private: Sequence[Path], disk_mb: int, filter: int, control: int
) -> list[str]:
    """`mounts` are read-only, by their path inside. `private` folders stay hidden wherever they lie."""
    bwrap = _bwrap()
    libraries = shown_packages()
    python = {f"/opt/python/{name}": Path(sys.base_prefix, name) for name in ("lib", sys.platlibdir)}
    python |= {f"/opt/python/bin/{name}": Path(sys.executable) for name in ("python", "python3")}
    system = {path: Path(path) for path in SYSTEM if os.path.exists(path)}
    shown = system | python | libraries | {"/opt/keeper/inside": INSIDE} | dict(mounts)
    shown = {inside: source.resolve() for inside, source in shown.items()}

    line = [bwrap, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    line += ["--die-with-parent", "--new-session", "--as-pid-1", "--seccomp", str(filter)]
    line += ["--uid", str(USER), "--gid", str(USER), "--hostname", "sandbox", "--clearenv"]
    for name, value in (ENVIRONMENT | {"PYTHONPATH": ":".join(libraries)}).items():
        line += ["--setenv", name, value]
    as_root = os.getuid() == 0
    for number, (inside, source) in enumerate(shown.items()):
        line += ["--ro-bind", f"/sources/{number}" if as_root else str(source), inside]
        for folder in _outermost({folder.resolve() for folder in private}):
            if source in folder.parents:
                hidden = str(inside / folder.relative_to(source))
                line += ["--size", "4096", "--tmpfs", hidden, "--remount-ro", hidden]
    line += ["--proc", "/proc", "--dev", "/dev"]
    sizes = {WORKSPACE: disk_mb, HOME: disk_mb, "/tmp": disk_mb, OUTPUT: 50, MEMORY: 50, "/dev/shm": 16}
    for folder_name, size in sizes.items():
        line += ["--size", str(size * MB), "--tmpfs", folder_name]
    line += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/opt/keeper"]
    line += ["/opt/python/bin/python3", "-s", "-m", "inside", str(control)]
    return _as_nobody(bwrap, [*shown.values()]) + line if as_root else line


def _bwrap() -> str:
    if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
        raise Unavailable("The sandbox needs Linux on x86-64 or ARM64.")
    if not (found := shutil.which("bwrap")):
        raise Unavailable("The sandbox needs bubblewrap 0.8 or later: `apt install bubblewrap`.")
    return os.path.realpath(found)


def _outermost(paths: set[Path]) -> list[Path]:
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def _as_nobody(bwrap: str, sources: Sequence[Path]) -> list[str]:
    """The kernel holds root to no limit on processes, and lets it write kernel settings, even in a sandbox.

    So root starts ours as `nobody`, from an outer view in which `nobody` can reach the folders to be shown.
    """
    line = [bwrap, "--die-with-parent", "--bind", "/proc", "/proc", "--dev", "/dev", "--dir", "/tmp"]
    for path in (*SYSTEM, bwrap):
        line += ["--dir", os.path.dirname(path), "--ro-bind-try", path, path]
    line += ["--dir", "/sources"]
    for number, source in enumerate(sources):
        line += ["--ro-bind", str(source), f"/sources/{number}"]
    return [*line, "/usr/bin/setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
