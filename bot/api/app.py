"""The routes, and what every request passes: readiness, its key, and errors as JSON."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from bot.api import completions, runs
from bot.api.keys import Caller, Door
from bot.api.wire import APP, MAX_REQUEST, PREFIX, error_response, json_response
from bot.app import App
from bot.errors import Refusal
from bot.server.health import Health
from harnesses.errors import ConfigError
from harnesses.yaml_files import read_yaml
from storage.errors import StorageUnavailable

log = structlog.get_logger()

DESCRIPTION = Path(__file__).with_name("openapi.yaml")
Endpoint = Callable[[web.Request, Caller], Awaitable[web.StreamResponse]]

_RUNS = PREFIX + "/harnesses/{team}/runs"
ENDPOINTS: list[tuple[str, str, Endpoint]] = [
    ("POST", PREFIX + "/prediction/{team}", runs.predict),
    ("POST", _RUNS, runs.start),
    ("GET", _RUNS, runs.list_runs),
    ("GET", _RUNS + "/{run}", runs.get),
    ("GET", _RUNS + "/{run}/events", runs.follow),
    ("POST", _RUNS + "/{run}/cancel", runs.cancel),
    ("POST", _RUNS + "/{run}/approvals/{approval}", runs.decide),
    ("GET", _RUNS + "/{run}/tables/{result}", runs.page),
    ("GET", _RUNS + "/{run}/artifacts/{artifact}", runs.artifact),
    ("POST", _RUNS + "/{run}/outcome", runs.report_outcome),
    ("POST", "/v1/chat/completions", completions.complete),
    ("GET", "/v1/models", completions.list_models),
    ("GET", "/v1/models/{team}", completions.get_model),
]


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (Refusal, ConfigError) as error:
        return error_response(error.code, str(error))
    except web.HTTPRequestEntityTooLarge:
        return error_response("too_large", f"A request may have {MAX_REQUEST >> 20} MB, and a file 25.")
    except web.RequestPayloadError:
        return error_response("bad_request", "The body broke off, or is not encoded as its headers say.")
    except web.HTTPClientError as error:
        response = error_response(error.reason.lower().replace(" ", "_"), f"{error.reason}.", error.status)
        response.headers.update({name: value for name, value in error.headers.items() if name == "Allow"})
        return response
    except StorageUnavailable as error:
        log.warning("request refused", cause=str(error))
        if request.writer.output_size:  # a stream is under way: all that is left is to break it
            raise
        return error_response("unavailable", "The database cannot be used right now. Try again.")


def build_api(app: App, health: Health, metrics: Callable[[], Awaitable[bytes]]) -> web.Application:
    door = Door(app.store.keys)

    def keyed(endpoint: Endpoint) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            if not health.probes or health.draining:
                raise Refusal("This server is starting or stopping. Try again.", "unavailable")
            return await endpoint(request, await door.caller(request.headers.get("Authorization", "")))

        return handle

    async def ping(request: web.Request) -> web.Response:
        status, parts = health.report()
        headers = {f"Threadcrew-{name.title()}": str(state) for name, state in parts.items()}
        code = 200 if status in ("up", "degraded") else 503
        return json_response({"status": status, "parts": parts}, code, headers)

    async def measures(request: web.Request) -> web.Response:
        return web.Response(body=await metrics(), headers={"Content-Type": "text/plain; version=0.0.4"})

    async def description(request: web.Request) -> web.Response:
        return json_response(await asyncio.to_thread(read_yaml, DESCRIPTION))

    api = web.Application(client_max_size=MAX_REQUEST, middlewares=[_errors_as_json])
    api[APP] = app
    api.add_routes([web.route(method, path, keyed(endpoint)) for method, path, endpoint in ENDPOINTS])
    api.router.add_get(PREFIX + "/ping", ping)
    api.router.add_get(PREFIX + "/openapi.json", description)
    api.router.add_get("/metrics", measures)
    return api
