"""A run's report as its card."""

import json

from adapters.outbound import Button, Card, CardState, Chip, Step
from bot import words
from harnesses.events import Source, Usage
from harnesses.report import AgentReport, CallReport, Report

_STATES: dict[str, tuple[CardState, str]] = {
    "running": ("running", "Running"),
    "waiting": ("waiting", "Waiting for approval"),
    "succeeded": ("done", "Finished"),
    "completed_with_errors": ("degraded", "Finished with a failed specialist"),
    "failed": ("failed", "Failed"),
    "cancelled": ("stopped", "Stopped"),
}


def status_word(status: str) -> str:
    return _STATES[status][1]


def source_text(source: Source) -> str:
    if not source.location:
        return source.title
    return (
        f"{source.title} ({source.location})"
        if source.kind == "data"
        else f"{source.title} › {source.location}"
    )


def usage_text(usage: Usage) -> str:
    about = "~" if usage.estimated else ""
    cached = f" ({usage.cached:,} cached)" if usage.cached else ""
    cost = f" · ${max(usage.cost, 0.0001):.4f}" if usage.cost else ""
    return f"{about}{usage.input:,} in{cached} · {about}{usage.output:,} out{cost}"


def call_input(call: CallReport) -> tuple[str, str]:
    """What a call was given, and its language: the SQL or code itself where there is one."""
    for name, language in (("sql", "sql"), ("code", "python"), ("command", "sh")):
        if isinstance(text := call.arguments.get(name), str):
            return text, language
    return json.dumps(call.arguments, ensure_ascii=False), "json"


def draw_card(report: Report, *, unfolded: bool = False) -> Card:
    """While a run is going, its card changes only when its log does, so no edit is spent on a clock."""
    state, word = _STATES[report.status]
    if state == "degraded" and not any(agent.status == "failed" for agent in report.agents.values()):
        word = "Finished with errors"
    headline = [report.team, word]
    if report.over:
        headline.append(_seconds(report.started, report.ended))
        headline += [usage_text(report.usage)] if report.usage.tokens else []
    elif working := [agent.name for agent in report.agents.values() if agent.status == "running"]:
        headline.append(", ".join(working))
    card = Card(report.run, state, " · ".join(headline), _intro(report), outro=_outro(report))
    card.steps = [_step(report, agent) for agent in _in_tree_order(report)]
    card.buttons = [] if report.over else [Button("Stop", f"stop {report.run}", "danger")]
    card.open, card.toggle = unfolded, f"card {report.run} {'fold' if unfolded else 'unfold'}"
    return card


def _seconds(start: float, end: float) -> str:
    return f"{max(end - start, 0):.1f} s"


def _in_tree_order(report: Report) -> list[AgentReport]:
    order = {path: position for position, path in enumerate(report.agents)}

    def ancestry(agent: AgentReport) -> list[int]:
        names = agent.path.split("/")
        return [order["/".join(names[: depth + 1])] for depth in range(len(names))]

    return sorted(report.agents.values(), key=ancestry)


def _intro(report: Report) -> list[str]:
    if not report.agents:
        return ["Prime answered"] if report.text else [] if report.over else ["Prime is reading the question"]
    lines = [f"Prime sent work to {', '.join(path for path in report.agents if '/' not in path)}"]
    if report.over:
        handed = report.handoff.at if report.handoff else report.ended
        phases = [
            f"Route {_seconds(report.started, report.routed)}",
            f"Specialists {_seconds(report.routed, handed)}",
        ]
        lines.append(
            " · ".join(phases + ([f"Handoff {_seconds(handed, report.ended)}"] if report.handoff else []))
        )
    return lines


def _outro(report: Report) -> list[str]:
    lines = [f"Handoff · {report.handoff.provider} · {report.handoff.model}"] if report.handoff else []
    if report.corrections:
        lines.append(f"{words.plural(report.corrections, 'correction')} received")
    if report.cuts:
        where = "; ".join(f"{cut.path or 'Prime'}: {cut.what}" for cut in report.cuts)
        lines.append(f"Context cut in {words.plural(len(report.cuts), 'place')}: {where}")
    elif report.over:
        lines.append("Context kept")
    if report.error:
        lines.append(f"Error {report.code}: {report.error}")
    return lines


def _step(report: Report, agent: AgentReport) -> Step:
    title = [agent.name, agent.model]
    if agent.started and agent.ended:
        title += [_seconds(agent.started, agent.ended), words.plural(agent.usage.tokens, "token")]
        title += [words.plural(len(agent.calls), "tool call")] if agent.calls else []
    lines = [f"Task: {agent.task}"]
    if documents := [source_text(source) for source in agent.sources if source.kind == "document"]:
        lines.append(f"Sources: {' · '.join(documents)}")
    if agent.error:
        lines.append(f"Error: {agent.error}")
    position = list(report.agents).index(agent.path)
    chips = [
        _chip(call, f"call {report.run} {position} {call.step} {call.index}") for call in agent.calls.values()
    ]
    return Step(
        agent.path, " · ".join(filter(None, title)), agent.status, agent.path.count("/"), lines, chips
    )


def _chip(call: CallReport, command: str) -> Chip:
    label = [call.name, call.status, *([words.plural(call.result.total, "row")] if call.result else [])]
    detail = words.shorten(call.output.text, 300) if call.output and call.status != "done" else ""
    button = Button("SQL and rows", command) if call.result else None
    return Chip(" · ".join(label), detail, call_input(call)[0], button)
