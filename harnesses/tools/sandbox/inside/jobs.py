"""What a forked child of the keeper does: Python code, a program, or work on a file."""

import ast
import atexit
import ctypes
import json
import linecache
import os
import resource
import signal
import sys
import threading
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from . import relay
from .wire import MB, WORKSPACE, Json

PR_SET_DUMPABLE = 4
OPEN_FILES = 1024
CODE_NAME = "<code>"


def set_traceable(allowed: bool) -> None:
    if ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, int(allowed), 0, 0, 0):
        raise OSError("prctl failed")


def become(job: Json, limits: Json, sink: int) -> NoReturn:
    code = 1
    try:
        _confine(limits, sink, attached=job["kind"] == "agent")
        JOBS[job.pop("kind")](**job)
        code = 0
    except SystemExit as leaving:
        code = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
        if code and not isinstance(leaving.code, int):
            print(leaving.code, file=sys.stderr)
    except BaseException as error:  # noqa: BLE001 (it is printed for the model)
        _explain(error, limits)
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)


def _confine(limits: Json, sink: int, *, attached: bool) -> None:
    """An attached program talks to the host on standard input and output."""
    if not attached:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(sink, 1)
        # A JavaScript runtime reserves far more than it uses, so for an agent the keeper's watch must do.
        resource.setrlimit(resource.RLIMIT_DATA, (limits["memory_mb"] * MB,) * 2)
    os.dup2(sink, 2)
    os.closerange(3, 65536)
    resource.setrlimit(resource.RLIMIT_NPROC, (limits["processes"],) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    files = min(OPEN_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    set_traceable(True)
    Path("/proc/self/oom_score_adj").write_text("1000")
    os.nice(5)
    os.chdir(WORKSPACE)


def _explain(error: BaseException, limits: Json) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename == __file__:
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
    if isinstance(error, MemoryError):
        print(f"The limit is {limits['memory_mb']} MB of memory.", file=sys.stderr)
    elif isinstance(error, BlockingIOError):
        print(f"The limit is {limits['processes']} processes and threads.", file=sys.stderr)


def load_result(name: str = "last") -> Any:
    """A stored query result as a DataFrame. Text stays text, so an id keeps its leading zeros."""
    import pandas  # type: ignore[import-untyped]

    if not (file := Path(f"/results/{name}.json")).exists():
        known = ", ".join(sorted(path.stem for path in file.parent.iterdir())) or "none"
        raise LookupError(f"There is no result {name!r}. There are: {known}.")
    result = json.loads(file.read_bytes())
    return pandas.DataFrame(result["rows"], columns=result["columns"])


def python(code: str) -> None:
    """As in a notebook, the value of a last expression is printed."""
    sys.modules["__main__"] = main = ModuleType("__main__")
    vars(main)["load_result"] = load_result
    sys.argv, sys.path[0] = [CODE_NAME], WORKSPACE
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()  # or every fork would draw the same numbers
    linecache.cache[CODE_NAME] = (len(code), None, code.splitlines(keepends=True), CODE_NAME)
    tree = compile(code, CODE_NAME, "exec", ast.PyCF_ONLY_AST)
    assert isinstance(tree, ast.Module)
    last = [tree.body.pop()] if tree.body and isinstance(tree.body[-1], ast.Expr) else []
    exec(compile(tree, CODE_NAME, "exec"), vars(main))
    exec(compile(ast.Interactive(last), CODE_NAME, "single"), vars(main))
    # What the interpreter does at exit: wait for threads, call handlers, and flush files left open.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    vars(main).clear()


def _execute(command: list[str], env: dict[str, str]) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvpe(command[0], command, os.environ | env)


def shell(command: str) -> None:
    Path(script := "/tmp/.command").write_text(command)  # one argument could hold only 128 KB
    _execute(["bash", script], {})


def agent(command: list[str], env: dict[str, str], ports: dict[str, int]) -> None:
    relay.start(ports)
    _execute(command, env)


def read_file(path: str, line: int, room: int) -> None:
    if (file := Path(path)).is_dir():
        for entry in sorted(file.iterdir()):
            print(f"{entry.name}/" if entry.is_dir() else f"{entry.name} ({entry.lstat().st_size:,} bytes)")
        return
    with file.open(errors="replace") as lines:
        for number, text in enumerate(lines, 1):
            if number < line:
                continue
            if "\0" in text:
                sys.exit(f"{path} is not UTF-8 text.")
            if (room := room - len(text.encode())) < 0 and number > line:
                print(f"[more from line {number}]")
                return
            print(text, end="")


def write_file(path: str, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    print(f"Wrote {Path(path).write_bytes(text.encode()):,} bytes.")


def edit_file(path: str, old: str, new: str) -> None:
    data = Path(path).read_bytes()
    if b"\r\n" in data and "\r" not in old:  # `read_file` shows every line end as a line feed
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if (count := data.count(old.encode())) != 1:
        sys.exit(f"`old` must be in the file exactly once, and it is there {count} times.")
    Path(path).write_bytes(data.replace(old.encode(), new.encode()))
    print("Edited.")


JOBS: dict[str, Any] = {job.__name__: job for job in (python, shell, agent, read_file, write_file, edit_file)}
