"""Keep the operator's credentials out of whatever another program sends back."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any
from urllib.parse import quote, unquote

from pydantic import BeforeValidator

SHORTEST = 6
_SECRET_NAME = re.compile(
    r"key|token|secret|passw|auth(?!or_)|credential|cookie|(?:\b|_)(?:pat|pass)\b", re.I
)
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=][\w+=/.-]{19,}")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{,11}")
_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_ASSIGNED = re.compile(r"([\w-]+)=([^&\s]+)")


def _as_typed(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value


Word = Annotated[str, BeforeValidator(_as_typed)]
"""A variable, header or argument for another program, which YAML may have read as a number or as true."""


def secrets_in(settings: Mapping[str, str]) -> Iterator[str]:
    """The values, or parts of them, that a name or a shape marks as secret. `LANG` and `PATH` are not."""
    for name, value in settings.items():
        if (_SECRET_NAME.search(name) and not value.startswith("/")) or _TOKEN.fullmatch(value):
            yield value
            yield value.rpartition(" ")[2]  # after `Bearer`
        for password in _PASSWORD.findall(value):
            yield from (password, unquote(password))
        if "://" in value:  # some services put the key in the path
            yield from filter(_TOKEN.fullmatch, re.split(r"[/?]", value)[3:])
        yield from secrets_in(dict(_ASSIGNED.findall(value)))


class Mask:
    """Writes stars over each secret, as it stands and as JSON or a URL would spell it. Lengths stay."""

    def __init__(self, secrets: Iterable[str]) -> None:
        kept = [secret for secret in secrets if len(secret) >= SHORTEST]
        spellings = {
            form for secret in kept for form in (secret, json.dumps(secret)[1:-1], quote(secret, ""))
        }
        self._secrets = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "*" * len(secret))
        return text

    def data(self, data: bytes) -> bytes:
        return _starred(data, self._secrets)

    def work(self, data: bytes) -> bytes:
        """For files that stay in the sandbox. A password such as `postgres` is left: stars would wreck code."""
        return _starred(data, (secret for secret in self._secrets if not _PLAIN_WORD.fullmatch(secret)))

    def json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def _starred(data: bytes, secrets: Iterable[str]) -> bytes:
    for secret in map(str.encode, secrets):
        data = data.replace(secret, b"*" * len(secret))
    return data
