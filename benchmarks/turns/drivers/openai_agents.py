"""openai-agents, agents as tools. Variant `quiet` leaves specialists unstreamed (its default);
`aio` swaps in the SDK's aiohttp transport."""

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI, DefaultAioHttpClient

from benchmarks.turns import workload as w


def build(base_url: str, options: set[str]):
    set_tracing_disabled(True)
    http_client = DefaultAioHttpClient() if "aio" in options else None
    client = AsyncOpenAI(base_url=base_url, api_key=w.API_KEY, http_client=http_client)
    model = OpenAIChatCompletionsModel(w.MODEL, client)

    async def discard(event) -> None:
        """Having a handler is what makes the nested run stream."""

    tools = [
        Agent(
            name=name, instructions=w.SPECIALIST_PROMPT, model=model, tools=[function_tool(w.lookup)]
        ).as_tool(name, about, on_stream=None if "quiet" in options else discard)
        for name, about in w.SPECIALISTS.items()
    ]
    prime = Agent(name="Prime", instructions=w.ROUTER_PROMPT, model=model, tools=tools)

    async def turn(question: str, emit) -> None:
        async for event in Runner.run_streamed(prime, question).stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                emit(event.data.delta)

    return turn
