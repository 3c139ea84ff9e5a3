"""JSON in and out, and refusals as HTTP statuses."""

import codecs
from typing import Any, TypeVar

import orjson
from aiohttp import web
from pydantic import BaseModel, ValidationError

from bot.app import App
from bot.errors import Refusal
from harnesses.errors import first_problem
from harnesses.rows import to_json

APP = web.AppKey("app", App)
PREFIX = "/api/v1"
MAX_REQUEST = 32 * 1024 * 1024

_STATUSES = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "no_team": 404,
    "conflict": 409,
    "expired": 410,
    "too_large": 413,
    "rate": 429,
    "busy": 429,
    "unavailable": 503,
}

Model = TypeVar("Model", bound=BaseModel)


def json_response(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(body=to_json(value), status=status, headers=headers, content_type="application/json")


def error_response(code: str, message: str, status: int = 0) -> web.Response:
    """The openai client reads this shape too."""
    status = status or _STATUSES.get(code, 400)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}.get(status)
    return json_response({"error": {"code": code, "message": message}}, status, headers)


def parse_json(data: bytes | str, what: str = "The body") -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise Refusal(f"{what} is not JSON: {error}.", "bad_request") from error


def checked(model: type[Model], value: Any) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise Refusal(first_problem(error), "bad_request") from error


async def read_json(request: web.Request, model: type[Model]) -> Model:
    return checked(model, parse_json((await request.read()).removeprefix(codecs.BOM_UTF8)))
