"""pydantic-ai, agent delegation. Variant `quiet` leaves specialists unstreamed (its default)."""

from pydantic_ai import Agent, Tool
from pydantic_ai.messages import PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.turns import workload as w


def build(base_url: str, options: set[str]):
    Agent.instrument_all(False)
    model = OpenAIChatModel(w.MODEL, provider=OpenAIProvider(base_url=base_url, api_key=w.API_KEY))

    async def discard(context, events) -> None:
        """Having a handler is what makes the nested run stream."""
        async for _ in events:
            pass

    def delegate_tool(name: str, about: str) -> Tool:
        agent = Agent(model, name=name, instructions=w.SPECIALIST_PROMPT, tools=[w.lookup])

        async def delegate(task: str) -> str:
            handler = None if "quiet" in options else discard
            return (await agent.run(task, event_stream_handler=handler)).output

        return Tool(delegate, name=name, description=about)

    tools = [delegate_tool(*item) for item in w.SPECIALISTS.items()]
    prime = Agent(model, name="Prime", instructions=w.ROUTER_PROMPT, tools=tools)

    async def turn(question: str, emit) -> None:
        async def forward(context, events) -> None:
            async for event in events:
                if isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
                    emit(event.delta.content_delta)
                elif isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
                    emit(event.part.content)

        await prime.run(question, event_stream_handler=forward)

    return turn
