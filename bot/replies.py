"""A run as the JSON object that `ask --json` and the API return."""

from collections.abc import Awaitable, Callable

from bot.errors import Refusal
from bot.paging import Page, read_page, turn_page
from harnesses.events import File, Json
from harnesses.report import AgentReport, Report
from storage.store import Store

SAMPLE_NOTE = "Sample data"


def _agent(agent: AgentReport) -> Json:
    tools = [
        {"name": call.name, "status": call.status} | ({"rows": call.result.total} if call.result else {})
        for call in agent.calls.values()
    ]
    described = {"name": agent.path, "task": agent.task, "status": agent.status, "tools": tools}
    return described | ({"error": agent.error} if agent.error else {})


def _reply(report: Report, pages: list[Page], artifacts: list[Json], *, sample: bool) -> Json:
    usage = report.usage
    return {
        "text": f"{report.text}\n\n{SAMPLE_NOTE}" if sample and report.text else report.text,
        "harness": report.team,
        "run": report.run,
        "status": report.status,
        "agents": [_agent(agent) for agent in report.agents.values()],
        "sources": [
            {"title": source.title, "location": source.location} | ({"url": source.url} if source.url else {})
            for source in report.sources
        ],
        "tables": [page.json() for page in pages],
        "artifacts": artifacts,
        "usage": {"input": usage.input, "cached": usage.cached, "output": usage.output, "cost": usage.cost},
        "notes": report.notes,
        "error": {"code": report.code, "message": report.error} if report.error else None,
    }


async def run_reply(
    store: Store, report: Report, locate: Callable[[File], Awaitable[str]], *, sample: bool
) -> Json:
    """`locate` gives an artifact's path or URL."""
    pages, expired = [], []
    for result in report.results if report.text else ():
        try:
            pages.append(await read_page(store, result, 0))
        except Refusal as refusal:
            expired.append(str(refusal))
    artifacts = [{"name": f.name, "type": f.type, "location": await locate(f)} for f in report.artifacts]
    reply = _reply(report, pages, artifacts, sample=sample)
    return reply | {"notes": reply["notes"] + expired}


async def more_reply(store: Store, thread: str, team: str, *, sample: bool) -> Json:
    """The answer to "show more": the next page, or why there is none."""
    try:
        run, page = await turn_page(store, thread)
    except Refusal as refusal:
        return _reply(Report("", team, "succeeded", str(refusal)), [], [], sample=sample)
    return _reply(Report(run.id, run.team, "succeeded", page.line), [page], [], sample=sample)
