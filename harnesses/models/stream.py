"""Turn the bytes of a chat completion, streamed or whole, into one finished message."""

from collections.abc import Callable
from dataclasses import dataclass

import orjson

from harnesses.errors import ModelError
from harnesses.events import Json, Usage


@dataclass(slots=True)
class Completion:
    message: Json
    """The assistant message, fit to send back."""
    finish: str
    usage: Usage
    provider: str
    model: str


class Assembler:
    """Collects one reply. Bytes may be cut anywhere; text is passed to `on_text` as it completes."""

    def __init__(self, on_text: Callable[[str], None] | None = None) -> None:
        self._on_text = on_text
        self._tail = b""
        self._calls: dict[int, Json] = {}
        self.text: list[str] = []
        self.finish = ""
        self.usage: Json | None = None

    def feed(self, data: bytes) -> None:
        *lines, self._tail = (self._tail + data).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and line[5:].strip() != b"[DONE]":
                self.take(line[5:])

    def take(self, data: bytes) -> None:
        """Add one JSON object: a chunk of a stream, or a whole reply."""
        try:
            event = orjson.loads(data)
        except orjson.JSONDecodeError as error:
            raise ModelError("The model's reply was not JSON.") from error
        if event.get("error"):
            raise ModelError(f"The model failed while answering: {event['error']}")
        self.usage = event.get("usage") or self.usage
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or choice.get("message") or {}
            if text := delta.get("content"):
                self.text.append(text)
                if self._on_text:
                    self._on_text(text)
            for position, call in enumerate(delta.get("tool_calls") or ()):
                self._add_call(call.get("index", position), call)
            self.finish = choice.get("finish_reason") or self.finish

    def _add_call(self, index: int, part: Json) -> None:
        function = part.get("function") or {}
        if index not in self._calls:
            named = {"name": function.get("name", ""), "arguments": ""}
            self._calls[index] = {"id": part.get("id"), "type": "function", "function": named}
        self._calls[index]["function"]["arguments"] += function.get("arguments") or ""

    def message(self) -> Json:
        if not self.finish:
            raise ModelError("The model's reply broke off before its end.")
        message: Json = {"role": "assistant", "content": "".join(self.text)}
        if self._calls:
            message["tool_calls"] = list(self._calls.values())
        return message
