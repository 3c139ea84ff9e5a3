"""Deliveries as they are stored."""

import time
from functools import cache
from typing import Any, Literal

from pydantic import ConfigDict, TypeAdapter

from adapters.inbound import Place
from adapters.outbound import Post

Kind = Literal["run", "post", "whisper", "page", "csv", "none"]
"""A run's card and answer; a post for all or for one; a page or file of a result; or a mark alone."""


@cache
def _posts() -> TypeAdapter[list[Post]]:
    return TypeAdapter(list[Post], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


def delivery_row(id: str, kind: Kind, place: Place, payload: Any = None, *, run: str = "") -> dict[str, Any]:
    row = {"id": id, "platform": place.platform, "kind": kind, "run": run, "place": place, "payload": payload}
    return row | {"created": time.time()}


def post_row(id: str, place: Place, post: Post, *, private: bool = False, run: str = "") -> dict[str, Any]:
    return delivery_row(
        id, "whisper" if private else "post", place, _posts().dump_json([post]).decode(), run=run
    )


def stored_post(payload: str) -> Post:
    return _posts().validate_json(payload)[0]
