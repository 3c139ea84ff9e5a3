"""agno, Team in coordinate mode. Members stream whenever the leader does, so no `quiet` variant;
`aio` swaps in the SDK's aiohttp transport."""

import uuid

from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.team import Team
from openai import AsyncOpenAI, DefaultAioHttpClient

from benchmarks.turns import workload as w


def build(base_url: str, options: set[str]):
    model = OpenAIChat(id=w.MODEL, base_url=base_url, api_key=w.API_KEY)
    if "aio" in options:
        model.async_client = AsyncOpenAI(
            base_url=base_url, api_key=w.API_KEY, http_client=DefaultAioHttpClient()
        )
    members = [
        Agent(
            id=name,
            name=name,
            role=about,
            instructions=w.SPECIALIST_PROMPT,
            model=model,
            tools=[w.lookup],
            telemetry=False,
        )
        for name, about in w.SPECIALISTS.items()
    ]
    prime = Team(
        name="Prime",
        members=members,
        model=model,
        instructions=w.ROUTER_PROMPT,
        stream_member_events=False,
        telemetry=False,
    )

    async def turn(question: str, emit) -> None:
        async for event in prime.arun(question, stream=True, session_id=uuid.uuid4().hex):
            if event.event == "TeamRunContent":
                emit(event.content)

    return turn
