"""What an agent reports as it works, turned into the card's chips and, in the end, its answer."""

from collections.abc import Collection
from dataclasses import dataclass, field

from acp import schema

from harnesses.coding.ledger import SHOWN, Ledger
from harnesses.events import Json, Output, ToolStatus
from harnesses.prompts import clip

MAX_ANSWER = 100_000
MAX_CALLS = 1000
_MARKS = {"pending": "☐", "in_progress": "▸", "completed": "☑"}

CallUpdate = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


def text_in(call: CallUpdate) -> str:
    blocks = [part.content for part in call.content or () if isinstance(part, schema.ContentToolCallContent)]
    return "\n".join(block.text for block in blocks if isinstance(block, schema.TextContentBlock))


@dataclass(slots=True)
class _Call:
    step: int
    name: str
    arguments: Json = field(default_factory=dict)
    printed: str = ""


class Progress:
    def __init__(self, ledger: Ledger, brokered: Collection[str]) -> None:
        self._ledger, self._brokered = ledger, brokered
        self._calls: dict[str, _Call] = {}
        self._plan: list[str] = []
        self._said, self._moved_on = "", False

    def take_answer(self) -> str:
        """What the agent said after its last tool call. What came before that was talk along the way."""
        said, self._said = "" if self._moved_on else self._said, ""
        return said.strip()

    def follow(self, update: object) -> None:
        if isinstance(update, schema.AgentMessageChunk) and isinstance(
            update.content, schema.TextContentBlock
        ):
            self._said = clip(("" if self._moved_on else self._said) + update.content.text, MAX_ANSWER)
            self._moved_on = False
        elif isinstance(update, schema.AgentPlanUpdate):
            self._follow_plan(update.entries)
        elif isinstance(update, schema.AgentPlanContentUpdate) and isinstance(
            update.plan, schema.PlanUpdateItems
        ):
            self._follow_plan(update.plan.entries)
        elif isinstance(update, CallUpdate):
            self._follow_call(update)

    def _follow_plan(self, entries: list[schema.PlanEntry]) -> None:
        """A chip for each new plan, but none for each step ticked off."""
        if (steps := [entry.content for entry in entries]) and steps != self._plan:
            self._plan, text = (
                steps,
                "\n".join(f"{_MARKS[entry.status]} {entry.content}" for entry in entries),
            )
            self._ledger.show(self._ledger.step(), "plan", "done", {"plan": text}, Output(clip(text, SHOWN)))

    def _follow_call(self, update: CallUpdate) -> None:
        if update.tool_call_id not in self._calls:
            if len(self._calls) >= MAX_CALLS:
                return
            name = " ".join((update.name or update.title or update.kind or "tool").split())
            self._calls[update.tool_call_id], self._moved_on = _Call(self._ledger.step(), name), True
        call = self._calls[update.tool_call_id]
        if any(tool in call.name for tool in self._brokered) and update.kind in (None, "other"):
            return  # the broker logs it, with its approval
        call.arguments = (
            update.raw_input if isinstance(update.raw_input, dict) and update.raw_input else call.arguments
        )
        call.printed, name = clip(text_in(update) or call.printed, SHOWN), clip(call.name, 60)
        if update.status in ("completed", "failed"):
            status: ToolStatus = "done" if update.status == "completed" else "failed"
            self._ledger.show(call.step, name, status, call.arguments, Output(call.printed))
            call.arguments, call.printed = {}, ""
        elif call.arguments or update.status == "in_progress":
            self._ledger.show(call.step, name, "running", call.arguments)
