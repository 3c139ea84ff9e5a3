"""The product's own endpoints: predictions, and runs with their results, artifacts and decisions."""

import asyncio
from typing import Annotated, Any
from urllib.parse import quote

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StrictBool

from bot import approvals, paging, replies, uploads
from bot.admin import outcomes
from bot.api import asking, streams
from bot.api.keys import Caller
from bot.api.wire import APP, checked, json_response, parse_json, read_json
from bot.commands import table
from bot.errors import Refusal
from bot.feeds import Feed
from harnesses.rows import Result
from storage.database import Row

CANCEL_LOOKS = 30


class _Input(BaseModel):
    model_config = ConfigDict(extra="ignore")


class Asked(_Input):
    question: str = Field(min_length=1)
    chat: Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")] | None = Field(
        None, alias="chatId"
    )
    streaming: bool | None = False
    answer_schema: dict[str, Any] | None = Field(None, alias="schema")
    inline_files: Any = Field(None, validation_alias=AliasChoices("files", "uploads"))
    """Refused, since an answer that had ignored them would look right."""


class Listing(_Input):
    limit: int = Field(20, ge=1, le=100)
    before: str | None = None


class Paging(_Input):
    page: int = Field(1, ge=1, le=10**9)


class Decided(_Input):
    approved: StrictBool
    reason: str = Field("", max_length=2000)


class Outcome(_Input):
    worked: StrictBool
    reason: str = ""


async def _read_form(request: web.Request) -> tuple[Asked, list[tuple[str, bytes]]]:
    try:
        form = await request.post()
    except (ValueError, LookupError, AssertionError, RuntimeError, HttpProcessingError) as error:
        raise Refusal("The body is not a whole multipart form.", "bad_request") from error
    sent = [part for part in form.values() if isinstance(part, web.FileField)]
    if len(sent) > uploads.MAX_FILES:
        raise Refusal(f"A question may have {uploads.MAX_FILES} files.", "too_large")
    values: dict[str, Any] = {
        name: part for name, part in form.items() if not isinstance(part, web.FileField)
    }
    if "schema" in values:
        values["schema"] = parse_json(values["schema"], "schema")
    return checked(Asked, values), [(part.filename, await asyncio.to_thread(part.file.read)) for part in sent]


async def _read_question(request: web.Request) -> asking.Question:
    if request.content_type == "multipart/form-data":
        asked, files = await _read_form(request)
    else:
        asked, files = await read_json(request, Asked), []
    if asked.inline_files:
        raise Refusal("Send files as a multipart form, each as `files` with a file name.", "bad_request")
    return asking.Question(
        asked.question, asked.chat or None, bool(asked.streaming), asked.answer_schema, files
    )


async def predict(request: web.Request, caller: Caller) -> web.StreamResponse:
    app = request.app[APP]
    version = await asking.team_for(app, caller, request.match_info["team"])
    question = await _read_question(request)
    if table.spoken(question.text) == "more":
        place, once = caller.place(question.chat or ""), asking.retry_key(request, caller)
        reply = await replies.more_reply(app, place, version.team.name, once)
        if not question.streamed:
            return json_response(reply)
        response = await streams.open_stream(request, reply["run"])
        await response.write_eof(streams.frame("final", reply))
        return response
    feed = await asking.submit(request, caller, version, question)
    if question.streamed:
        return await streams.stream_run(request, feed)
    await asking.settled(feed)
    return json_response(await asking.reply_for(request, feed.report))


async def start(request: web.Request, caller: Caller) -> web.StreamResponse:
    version = await asking.team_for(request.app[APP], caller, request.match_info["team"])
    question = await _read_question(request)
    feed = await asking.submit(request, caller, version, question)
    if question.streamed:
        return await streams.stream_run(request, feed)
    location = {"Location": f"{request.path}/{feed.report.run}"}
    return json_response(await asking.reply_for(request, feed.report), 202, location)


async def list_runs(request: web.Request, caller: Caller) -> web.Response:
    app, wanted = request.app[APP], checked(Listing, dict(request.query))
    team = (await asking.team_for(app, caller, request.match_info["team"])).team.name
    rows = await app.store.runs.in_channel(caller.person.id, team, wanted.before, wanted.limit + 1)
    runs = [
        {
            "run": row.id,
            "chatId": row.request["place"]["thread"],
            "question": row.question[:200],
            "status": row.status,
            "created": row.created,
            "usage": {"input": row.input, "cached": row.cached, "output": row.output, "cost": row.cost},
        }
        for row in rows[: wanted.limit]
    ]
    return json_response({"runs": runs, "next": runs[-1]["run"] if len(rows) > wanted.limit else None})


async def _own_run(request: web.Request, caller: Caller) -> Row:
    run = await request.app[APP].store.runs.get(request.match_info["run"])
    if run is None or run.person != caller.person.id or run.team != request.match_info["team"]:
        raise Refusal("This key has no such run, or it has expired.", "not_found")
    return run


async def _feed(request: web.Request, run: Row) -> Feed:
    return await request.app[APP].feeds.read(run.id, run.team)


async def _describe(request: web.Request, run: Row) -> web.Response:
    return json_response(await asking.reply_for(request, (await _feed(request, run)).report))


async def get(request: web.Request, caller: Caller) -> web.Response:
    return await _describe(request, await _own_run(request, caller))


async def follow(request: web.Request, caller: Caller) -> web.StreamResponse:
    return await streams.stream_run(request, await _feed(request, await _own_run(request, caller)))


async def cancel(request: web.Request, caller: Caller) -> web.Response:
    run = await _own_run(request, caller)
    if await request.app[APP].turns.stop(run):
        for _ in range(CANCEL_LOOKS):  # so that the reply can nearly always say `cancelled`
            if (await _feed(request, run)).report.over:
                break
            await asyncio.sleep(0.1)
    return await _describe(request, run)


async def decide(request: web.Request, caller: Caller) -> web.Response:
    app, run, id = request.app[APP], await _own_run(request, caller), request.match_info["approval"]
    decided, asked = await read_json(request, Decided), await app.store.approvals.get(id)
    if asked is None or asked.run != run.id:
        raise Refusal("This run has no such request.", "not_found")
    await approvals.decide(app, id, caller.person, decided.approved, decided.reason)
    return await _describe(request, run)


async def page(request: web.Request, caller: Caller) -> web.Response:
    store, run = request.app[APP].store, await _own_run(request, caller)
    start = (checked(Paging, dict(request.query)).page - 1) * paging.PAGE_ROWS
    row = await store.results.get(request.match_info["result"])
    if row is None or row.thread != run.thread:
        raise Refusal("This run has no such table.", "not_found")
    result = Result(**row.about)
    if start and start >= result.total:
        raise Refusal(f"The table ends at row {result.total}.", "not_found")
    return json_response((await paging.read_page(store, result, start)).json())


async def artifact(request: web.Request, caller: Caller) -> web.Response:
    run = await _own_run(request, caller)
    made = (await _feed(request, run)).report.artifacts
    if (file := next((file for file in made if file.id == request.match_info["artifact"]), None)) is None:
        raise Refusal("This run has no such artifact.", "not_found")
    if (data := await request.app[APP].store.files.read(run.thread, file.id)) is None:
        raise Refusal("That artifact has expired.", "expired")
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
        "X-Content-Type-Options": "nosniff",
    }
    return web.Response(body=data, headers=headers | {"Content-Type": file.type})


async def report_outcome(request: web.Request, caller: Caller) -> web.Response:
    run, outcome = await _own_run(request, caller), await read_json(request, Outcome)
    await outcomes.record(request.app[APP], run, caller.person.id, outcome.worked, "api", outcome.reason)
    return web.Response(status=204)
