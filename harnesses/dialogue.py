"""One agent's messages, kept within its model's window.

When they do not fit, earlier turns go first, then results and other material shrink, then whole earlier
steps go. The instructions, the task and the asker's corrections are never cut. Every cut is logged.
"""

import logging
from dataclasses import dataclass
from typing import Literal

from harnesses import prompts
from harnesses.errors import LimitReached, ModelError
from harnesses.events import Cut, Json, Reply
from harnesses.models import Model, Request
from harnesses.run import Run, calls_of

log = logging.getLogger(__name__)

Choice = Literal["auto", "required", "none"]
"""Whether the model may, must or must not call a tool. Some servers ignore it."""

EARLIER_QUESTION = 4000
EARLIER_ANSWER = 1500
LEAST_MATERIAL = 160
REPLY_TOKENS = 8192
SAFETY = 0.85
"""Token counts are estimates, so only this much of the window is filled."""


@dataclass(slots=True)
class _Material:
    """Text in a message that may be cut, and what follows it there and may not."""

    message: Json
    what: str
    text: str
    kept: str


class Dialogue:
    def __init__(self, run: Run, path: str, model: Model, system: str, *, history: bool = True) -> None:
        self.step = 0
        """How many times the model has been asked."""
        self._run, self._path, self._model = run, path, model
        self._system = {"role": "system", "content": system}
        self._history = run.history if history else []
        self._turns: list[list[Json]] | None = None
        self._messages: list[Json] = []
        self._material: list[_Material] = []

    def tell(self, text: str, material: str = "", what: str = "material") -> Json:
        """Add a message from the person's side: `material`, which may be cut, and then `text`."""
        return self._add({"role": "user"}, what, material, text)

    def add_result(self, call: Json, text: str, what: str) -> None:
        self._add({"role": "tool", "tool_call_id": call["id"]}, what, text or "(nothing)", "")

    def _add(self, message: Json, what: str, material: str, kept: str) -> Json:
        message["content"] = prompts.join(material, kept)
        self._messages.append(message)
        if material:
            self._material.append(_Material(message, what, material, kept))
        return message

    async def hear_corrections(self, *, fresh: bool) -> None:
        for text in await self._run.corrections(self._path, self.step, fresh=fresh):
            self.tell(prompts.correction(text))

    async def ask(self, tools: list[Json], *, aloud: bool, choice: Choice = "auto") -> Reply:
        """The model's next message, which joins the dialogue. Add a result for each call that it makes."""
        run, model = self._run, self._model
        options = {"tool_choice": choice} if tools and choice != "auto" else {}

        async def send(size: int) -> Reply:
            request = Request(self._all(), tools, options)
            return await run.ask(model, self._path, self.step, request, aloud=aloud, estimate=size)

        if not isinstance(reply := run.recall("reply", self._path, self.step), Reply):
            size = self._fit(tools, self._capacity())
            try:
                reply = await send(size)
            except ModelError as error:
                if error.code != "context_overflow":
                    raise
                reply = await send(self._fit(tools, min(self._capacity(), size * 2 // 3)))
        self.step += 1
        self._messages.append(reply.message)
        return reply

    async def insist(self, tools: list[Json], reason: str) -> Reply | None:
        """Send the last reply back, and ask for a call. None if that gave neither a call nor a whole answer.

        Made to call, a small model may ramble to its limit of output, and some servers refuse the option.
        So this is not streamed, and its failure is not the run's.
        """
        self._run.withdraw()
        self.tell(reason)
        try:
            reply = await self.ask(tools, aloud=False, choice="required")
        except ModelError as error:
            log.warning("a second try in run %s failed: %s", self._run.turn.id, error)
            return None
        whole = reply.finish != "length" and str(reply.message.get("content") or "").strip()
        return reply if calls_of(reply.message) or whole else None

    def _capacity(self) -> int:
        window = self._model.window
        return int((window - min(window // 4, REPLY_TOKENS)) * SAFETY)

    def _fit(self, tools: list[Json], capacity: int) -> int:
        """Cut what must be cut, and give the prompt's size in tokens."""
        if first := self._turns is None:
            self._turns = self._earlier_turns()
        size = self._size(tools)
        # A slow model aims lower than its window. That is settled once, so that the prefix stays cached.
        if first and size > self._model.prompt_tokens:
            self._drop_turns(size - self._model.prompt_tokens, keep=1)
            size = self._size(tools)
        if size <= capacity:
            return size
        self._drop_turns(size - capacity, keep=0)
        self._shrink_material(tools, capacity)
        while (size := self._size(tools)) > capacity and self._drop_step():
            self._cut("earlier steps left out")
        if size > self._model.window:
            raise LimitReached(
                f"The request is too long for {self._model.name}, which reads {self._model.window:,} "
                "tokens. Shorten it, or attach it as a file.",
                code="context_overflow",
            )
        return size

    def _all(self) -> list[Json]:
        return [self._system, *(message for turn in self._turns or () for message in turn), *self._messages]

    def _size(self, tools: list[Json]) -> int:
        return Request(self._all(), tools).estimate()

    def _cut(self, what: str) -> None:
        self._run.record(Cut(self._path, what))

    def _earlier_turns(self) -> list[list[Json]]:
        turns = []
        for exchange in self._history:
            if len(exchange.question) > EARLIER_QUESTION or len(exchange.answer) > EARLIER_ANSWER:
                self._cut("earlier messages shortened")
            said = prompts.clip(exchange.question, EARLIER_QUESTION)
            turn = [{"role": "user", "content": f"{exchange.author}: {said}" if exchange.author else said}]
            if exchange.answer:
                turn.append({"role": "assistant", "content": prompts.clip(exchange.answer, EARLIER_ANSWER)})
            turns.append(turn)
        return turns

    def _drop_turns(self, tokens: int, keep: int) -> None:
        while tokens > 0 and self._turns and len(self._turns) > keep:
            tokens -= Request(self._turns.pop(0)).estimate()
            self._cut("earlier turns left out")

    def _shrink_material(self, tools: list[Json], capacity: int) -> None:
        """Lower one limit for all, so that the longest lose first and the short stay whole."""
        limit = max((len(material.text) for material in self._material), default=0)
        while limit > LEAST_MATERIAL and self._size(tools) > capacity:
            limit = max(limit * 4 // 5, LEAST_MATERIAL)
            for material in self._material:
                if len(material.text) > limit:
                    material.text = prompts.clip(material.text, limit)
                    _rewrite(material.message, prompts.join(material.text, material.kept))
                    self._cut(f"{material.what} shortened")

    def _drop_step(self) -> bool:
        """Remove the oldest tool calls together with their results, but never the latest."""
        starts = [i for i, message in enumerate(self._messages) if calls_of(message)]
        if len(starts) < 2:
            return False
        first = starts[0]
        del self._messages[first : first + 1 + len(calls_of(self._messages[first]))]
        return True


def _rewrite(message: Json, text: str) -> None:
    """Change a message's text, and keep its images."""
    if isinstance(message["content"], list):
        message["content"][0]["text"] = text
    else:
        message["content"] = text


def text_of(reply: Reply) -> str:
    """A reply's text. Raises ModelError if there is none."""
    if text := str(reply.message.get("content") or "").strip():
        return text
    if reply.finish == "length":
        raise ModelError("The model reached its limit of output before it answered.", code="cut_short")
    raise ModelError("The model gave an empty answer.", code="empty_answer")


def cut_short(reply: Reply) -> str:
    """Why a reply is not whole, or nothing if it is."""
    return (
        "The model reached its limit of output, so the answer is cut off." if reply.finish == "length" else ""
    )
