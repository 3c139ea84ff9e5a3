"""What a sandbox may read: the thread's uploads, the agent's skills and stored query results."""

import asyncio
import shutil
from pathlib import Path, PurePath

import orjson

from harnesses.events import File
from harnesses.rows import Result, chunk_span
from harnesses.tools.base import Context
from harnesses.tools.sandbox.inside.wire import MEMORY

NAME_BYTES = 200


def plain_name(name: str) -> str:
    """A name that any system takes for one file, and for no path."""
    plain = "".join(c if c.isprintable() and c not in "/\\" else "_" for c in name)
    plain = plain.encode()[-NAME_BYTES:].decode(errors="ignore")
    return plain if plain.strip(".") else "file"


def upload_names(context: Context) -> dict[str, File]:
    """By safe file name. Where two share a name, the later has it and the earlier gets a number."""
    named: dict[str, File] = {}
    for file in reversed(context.files):
        path = PurePath(plain_name(file.name))
        name, count = path.name, 0
        while name in named:
            name = f"{path.stem}-earlier-{(count := count + 1)}{path.suffix}"
        named[name] = file
    return named


async def result_names(context: Context) -> dict[str, Result]:
    """This run's results as `AGENT-N`, and the thread's newest as `last`."""
    named: dict[str, Result] = {}
    for agent in context.report.agents.values():
        results = [output.result for output in agent.outputs if output.result]
        named |= {f"{agent.path.replace('/', '-')}-{n}": result for n, result in enumerate(results, 1)}
    last = await context.conversation.last_result()
    return named | ({"last": last} if last else {})


async def describe(context: Context, *, as_frames: bool) -> str:
    lines = [f"/uploads/{name} ({file.size:,} bytes)" for name, file in upload_names(context).items()]
    lines += [f"/skills/{name}/" for name in context.skills]
    for name, result in (await result_names(context)).items():
        where = f'load_result("{name}"), a DataFrame' if as_frames else f"/results/{name}.json"
        cut = ", cut short" if result.cut else ""
        lines.append(f"{where}: {result.total:,} rows{cut}; {', '.join(result.columns[:30])}")
    text = "Read-only in the sandbox:\n" + "\n".join(lines) if lines else ""
    if context.memories and context.memories.folders:
        folders = ", ".join(f"{MEMORY}/{name}/" for name in context.memories.folders)
        return f"Text files in {folders} last from thread to thread.\n{text}".strip()
    return text


class Inputs:
    """Keeps a box's read-only folders in step with what the agent now using it may read."""

    def __init__(self) -> None:
        self._staged: dict[str, object] = {}

    async def stage(self, folder: Path, context: Context) -> None:
        wanted: dict[str, File | Result | Path] = {}
        wanted |= {f"uploads/{name}": file for name, file in upload_names(context).items()}
        wanted |= {f"results/{name}.json": result for name, result in (await result_names(context)).items()}
        wanted |= {f"skills/{name}": source for name, source in context.skills.items()}
        for name in [name for name, source in self._staged.items() if wanted.get(name) != source]:
            del self._staged[name]
            await asyncio.to_thread(_remove, folder / name)
        for name, source in wanted.items():
            if name not in self._staged:
                await _write(folder / name, source, context)
                self._staged[name] = source


async def _write(path: Path, source: File | Result | Path, context: Context) -> None:
    conversation = context.conversation
    if isinstance(source, Path):
        await asyncio.to_thread(_copy_skill, source, path)
    elif isinstance(source, File):
        await asyncio.to_thread(_put, path, await conversation.read_file(source.id))
    else:
        chunks = await conversation.chunks(source.id, chunk_span(0, source.total))
        rows = b",".join(chunk[1:-1] for chunk in chunks)
        await asyncio.to_thread(
            _put, path, b'{"columns":%b,"rows":[%b]}' % (orjson.dumps(source.columns), rows)
        )


def _put(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    path.chmod(0o644)


def _copy_skill(source: Path, target: Path) -> None:
    """Links stay links, so they lead to nothing of the host's. Hidden files, such as `.env`, stay behind."""
    shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".*"))
    for path in (target, *target.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
