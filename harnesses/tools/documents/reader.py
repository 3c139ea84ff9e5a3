"""The parent's side of reading: limits, and finding which file of a batch broke them."""

from harnesses.children import Children
from harnesses.errors import ToolError
from harnesses.tools.documents import reading
from harnesses.tools.documents.reading import Reading

SECONDS = 120
MEMORY_MB = 1500


class Reader:
    """Its child lasts only for one `async with`, since documents seldom change."""

    def __init__(self) -> None:
        self._children = Children(reading.__name__, "reading it", size=1, memory_mb=MEMORY_MB)

    async def __aenter__(self) -> "Reader":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._children.close()

    async def read(self, files: list[tuple[str, str | bytes]]) -> list[Reading]:
        try:
            return list(await self._children.call("read_all", files, timeout=SECONDS))
        except ToolError as error:
            await self._children.close()  # one that ran out of memory may have little left
            if len(files) == 1:
                return [Reading(str(error).rstrip("."))]
            return [(await self.read([file]))[0] for file in files]
