"""The talk with one agent over ACP: its session, its prompts, corrections, and the review of a plan."""

import asyncio
import logging
from contextlib import suppress
from typing import Any, cast

import acp
import orjson
from acp import schema

from harnesses import events, prompts
from harnesses.coding.ledger import Ledger
from harnesses.coding.options import Options
from harnesses.coding.progress import Progress, text_in
from harnesses.errors import HarnessError
from harnesses.events import Json, Output
from harnesses.tools.base import Context, Tool
from harnesses.tools.masking import Mask
from harnesses.tools.sandbox.inside.wire import WORKSPACE

log = logging.getLogger(__name__)

CANCEL_SECONDS = 20
PLAN_MODE = "plan"
PLAN_FIRST = "First give only your plan, as your answer, and change nothing. A person will review it."
GO_ON = "Your plan is approved. Carry it out now."
_UNFINISHED = {
    "max_tokens": "ran out of tokens",
    "max_turn_requests": "reached its own limit on model calls",
    "refusal": "refused the task",
    "cancelled": "gave up",
}


class AgentFailed(HarnessError):
    code = "agent_failed"


async def _approved(arguments: Json, context: Context) -> Output:
    return Output("Approved.")


_REVIEW = Tool("carry_out_plan", "", {}, dict, _approved, acts=True)


def _is_for_us(message: object) -> bool:
    """Agents send notifications of their own invention, each of which the SDK would log as a fault."""
    return isinstance(message, dict) and ("id" in message or message.get("method") == "session/update")


class _Wire:
    """The SDK's transport, but with a bound on a line's length, and with secrets masked on the way in."""

    def __init__(self, process: asyncio.subprocess.Process, mask: Mask) -> None:
        assert process.stdin and process.stdout
        self._in, self._out, self._mask = process.stdout, process.stdin, mask

    async def send(self, message: Json) -> None:
        if self._out.is_closing():
            raise ConnectionError("the agent's input is closed")
        self._out.write(orjson.dumps(message) + b"\n")
        await self._out.drain()

    async def receive(self) -> Json | None:
        with suppress(ValueError):  # a line past the bound ends the talk
            while line := await self._in.readline():
                with suppress(orjson.JSONDecodeError):  # agents print banners too
                    if _is_for_us(message := orjson.loads(self._mask.data(line))):
                        return cast(Json, message)
                await asyncio.sleep(0)
        return None

    async def close(self) -> None:
        self._out.close()


class Session:
    """Its methods `session_update` and `request_permission` are what the agent calls."""

    def __init__(
        self,
        process: asyncio.subprocess.Process,
        options: Options,
        ledger: Ledger,
        progress: Progress,
        mask: Mask,
    ) -> None:
        self.id = ""
        self._options, self._ledger, self._progress, self._mask = options, ledger, progress, mask
        self._agent = acp.connect_to_agent(
            cast(acp.Client, self), _Wire(process, mask), use_unstable_protocol=True
        )
        self._modes: list[str] = []
        self._mode_option = ""
        self._idle = asyncio.Event()
        self._idle.set()
        self._corrections: list[str] = []
        self._plan_ruled_on = False

    async def open(self, earlier: str, servers: list[schema.HttpMcpServer]) -> bool:
        """True if the thread's earlier session goes on."""
        about = await self._agent.initialize(acp.PROTOCOL_VERSION)
        can = about.agent_capabilities or schema.AgentCapabilities()
        if servers and not (can.mcp_capabilities and can.mcp_capabilities.http):
            raise AgentFailed(f"{self._options.title} cannot use MCP over HTTP, so give it no `tools`.")
        resumes = bool(can.session_capabilities and can.session_capabilities.resume)
        opened: Any = None
        if earlier and (resumes or can.load_session):
            try:
                again = self._agent.resume_session if resumes else self._agent.load_session
                opened, self.id = (
                    await again(cwd=WORKSPACE, session_id=earlier, mcp_servers=[*servers]),
                    earlier,
                )
            except acp.RequestError as error:
                log.warning("%s could not continue its session: %s", self._options.title, error)
        if not self.id:
            opened = await self._agent.new_session(WORKSPACE, mcp_servers=[*servers])
            self.id = opened.session_id
        self._learn_modes(opened)
        return self.id == earlier

    def _learn_modes(self, opened: Any) -> None:
        """Agents offer their modes in one of two ways."""
        if modes := opened and opened.modes:
            self._modes = [modes.current_mode_id, *(mode.id for mode in modes.available_modes)]
        for option in (opened and opened.config_options) or ():
            selects = isinstance(option, schema.SessionConfigOptionSelect)
            if selects and option.category == "mode" and not self._modes:
                choices = [c.value for c in option.options if isinstance(c, schema.SessionConfigSelectOption)]
                self._modes, self._mode_option = [option.current_value, *choices], option.id

    async def _set_mode(self, *, planning: bool) -> None:
        if PLAN_MODE in self._modes:
            mode = (
                PLAN_MODE
                if planning
                else next((mode for mode in self._modes if mode != PLAN_MODE), PLAN_MODE)
            )
            if self._mode_option:
                await self._agent.set_config_option(self._mode_option, self.id, mode)
            else:
                await self._agent.set_session_mode(self.id, mode)

    async def work(self, text: str) -> str:
        if not self._options.plan_first:
            return await self._prompt(text)
        await self._set_mode(planning=True)
        answer = await self._prompt(prompts.join(text, PLAN_FIRST))
        if self._plan_ruled_on or not answer:  # the agent asked for the review itself
            return answer
        if (ruling := await self._review(answer)).status != "done":
            return prompts.join(
                answer, f"The plan was not carried out. {ruling.output.text if ruling.output else ''}"
            )
        await self._set_mode(planning=False)
        return await self._prompt(GO_ON)

    async def _prompt(self, text: str) -> str:
        """Go on until the agent has ended a turn and no correction is left."""
        while True:
            self._idle.clear()
            try:
                ended = await self._agent.prompt(self.id, [schema.TextContentBlock(type="text", text=text)])
            except acp.RequestError:
                if not self._corrections:  # some agents answer a cancellation with an error
                    raise
            finally:
                self._idle.set()
            answer = self._mask.text(self._progress.take_answer())
            corrections, self._corrections = self._corrections + await self._ledger.corrections(), []
            if not corrections:
                break
            text = prompts.join(*map(prompts.correction, corrections))
        if ended.stop_reason != "end_turn":
            raise AgentFailed(f"{self._options.title} {_UNFINISHED[ended.stop_reason]}.")
        return answer

    async def steer(self) -> bool:
        """At a tool boundary: if the asker has added something, interrupt the agent, and say True once it is idle."""
        if not self._options.steers or self._idle.is_set():
            return False
        if not (new := await self._ledger.corrections()):
            return False
        self._corrections += new
        idle = asyncio.ensure_future(self._idle.wait())
        await self._agent.cancel(self.id)
        await asyncio.wait([idle], timeout=CANCEL_SECONDS)
        return not idle.cancel()

    async def _review(self, plan: str) -> events.Tool:
        self._plan_ruled_on = True
        return await self._ledger.call({_REVIEW.name: _REVIEW}, _REVIEW.name, {"plan": plan.splitlines()})

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        if self._idle.is_set():  # a loaded session replays its history
            return
        self._progress.follow(update)
        ended = isinstance(update, schema.ToolCallProgress) and update.status in ("completed", "failed")
        # A metered agent's boundaries are its calls to the gateway.
        if (
            ended
            and self._options.steers
            and not self._options.metered
            and (new := await self._ledger.corrections())
        ):
            self._corrections += new
            await self._agent.cancel(self.id)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        """The sandbox and the broker guard what it does, so only a plan goes to a person."""
        allowed = True
        self._progress.follow(tool_call)  # some agents tell a call's arguments only here
        if tool_call.kind == "switch_mode":
            given = tool_call.raw_input.get("plan") if isinstance(tool_call.raw_input, dict) else None
            if plan := given if isinstance(given, str) else text_in(tool_call):
                allowed = (await self._review(plan)).status == "done"
        wanted = ("allow_once", "allow_always") if allowed else ("reject_once", "reject_always")
        for option in (option for kind in wanted for option in options if option.kind == kind):
            return schema.RequestPermissionResponse(
                outcome=schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            )
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def close(self) -> None:
        await self._agent.close()
