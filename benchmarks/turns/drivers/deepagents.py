"""deepagents, subagents, default middleware. Variant `quiet` leaves specialists unstreamed."""

from deepagents import create_deep_agent
from langchain_core.messages import AIMessageChunk
from langchain_openai import ChatOpenAI

from benchmarks.turns import workload as w


def build(base_url: str, options: set[str]):
    common = {"model": w.MODEL, "base_url": base_url, "api_key": w.API_KEY, "use_responses_api": False}
    model = ChatOpenAI(**common, streaming=True)
    specialist = ChatOpenAI(**common, disable_streaming=True) if "quiet" in options else model
    subagents = [
        {
            "name": name,
            "description": about,
            "system_prompt": w.SPECIALIST_PROMPT,
            "tools": [w.lookup],
            "model": specialist,
        }
        for name, about in w.SPECIALISTS.items()
    ]
    prime = create_deep_agent(model, system_prompt=w.ROUTER_PROMPT, subagents=subagents)

    async def turn(question: str, emit) -> None:
        state = {"messages": [{"role": "user", "content": question}]}
        async for message, _ in prime.astream(state, stream_mode="messages"):
            if isinstance(message, AIMessageChunk):
                emit(message.content)

    return turn
