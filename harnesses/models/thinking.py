"""Keep reasoning that a model writes between tags out of its answer."""

import re

_NAMES = ("think", "thinking", "thought")
_TAG = re.compile(f"<(/?)({'|'.join(_NAMES)})>")
_TAGS = [f"<{slash}{name}>" for name in _NAMES for slash in ("", "/")]
_STARTS = {tag[:size] for tag in _TAGS for size in range(1, len(tag))}


class Answer:
    """The part of a reply that a reader may see. The result is the same wherever the text is cut.

    A tag in backticks is text. So is one that opens in the middle of a sentence and is never closed. A closing
    tag with no opening means that all before it was reasoning, which `restarts` counts.
    """

    def __init__(self, *, starts_thinking: bool = False) -> None:
        self.parts: list[str] = []
        self.restarts = 0
        self.closed_a_tag = False
        self._held = ""
        """What may be the start of a tag."""
        self._private: list[str] | None = [] if starts_thinking else None
        self._maybe_text = starts_thinking
        self._in_code = False

    def add(self, text: str) -> None:
        text, self._held = self._held + text, ""
        if "<" in text:
            if text[(last := text.rfind("<")) :] in _STARTS:
                text, self._held = text[:last], text[last:]
            position = 0
            for tag in _TAG.finditer(text):
                self._write(text[position : tag.start()])
                self._meet(tag[0], closing=bool(tag[1]))
                position = tag.end()
            text = text[position:]
        self._write(text)

    def end(self, *, whole: bool) -> None:
        """With `whole`, the model stopped of its own accord."""
        self._write(self._held)
        private, self._private, self._held = self._private, None, ""
        if private and whole and self._maybe_text:
            self._write("".join(private))

    def _write(self, text: str) -> None:
        if self._private is not None:
            self._private.append(text)
        elif text := text if self.parts else text.lstrip():
            self.parts.append(text)
            self._in_code ^= text.count("`") % 2 == 1

    def _meet(self, tag: str, *, closing: bool) -> None:
        self.closed_a_tag |= closing
        if self._private is not None:
            if closing:
                self._private = None
            else:
                self._maybe_text &= any(part.strip() for part in self._private)
                self._private.append(tag)
        elif self._in_code:
            self._write(tag)
        elif closing:
            self.restarts += bool(self.parts)
            self.parts = []
        else:
            self._private = [tag]
            self._maybe_text = bool(self.parts) and not self.parts[-1].endswith("\n")
