"""The real openai client talks to a team."""

import openai
import pytest
from pydantic import BaseModel

from tests.support.model import call, fail, say, text_of

TEAM = {"name": "desk", "prime": {"handoff": "always"}, "specialists": {"a": {}, "b": {}}}
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
async def connect(api):
    made = []

    async def connect(*teams, **settings):
        client = await api.start(*teams, **settings)
        made.append(openai.AsyncOpenAI(base_url=f"{client.url}/v1", api_key=client.key))
        return made[-1]

    yield connect
    for client in made:
        await client.close()


async def test_a_team_is_a_model_and_sees_the_conversation(connect, model):
    client = await connect()
    model.script(say("You are Ann."))
    said = [("system", "Be kind."), ("user", "I am Ann"), ("assistant", "Hello."), ("user", "Who am I?")]
    messages = [{"role": role, "content": text} for role, text in said]
    reply = await client.chat.completions.create(model="desk", messages=messages, temperature=0.2)
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("You are Ann.", 120)
    assert all(text in text_of(model.requests[0]) for _, text in said)
    assert [found.id async for found in client.models.list()] == ["desk"]
    with pytest.raises(openai.NotFoundError):
        await client.chat.completions.create(model="gpt", messages=HELLO)


async def test_only_what_is_certain_is_streamed(connect, model):
    client = await connect(TEAM)
    model.script(
        call("a", {"task": "go"}, text="Let me see."), say("Found."), say(" It is found, at last. ", gap=0.05)
    )
    options = {"stream": True, "stream_options": {"include_usage": True}}
    chunks = [c async for c in await client.chat.completions.create(model="desk", messages=HELLO, **options)]
    pieces = [chunk.choices[0].delta.content or "" for chunk in chunks[:-1]]
    assert "".join(pieces) == "It is found, at last."
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.total_tokens) == ("stop", 360)


async def test_rows_come_in_the_content(connect, model, tmp_path):
    (tmp_path / "t.csv").write_text("name,n\na|b,1\nc,2\n")
    client = await connect(
        {"name": "desk", "specialists": {"a": {"tools": ["t"]}}}, resources={"t": {"sql": "t.csv"}}
    )
    model.script(call("query", {"sql": "SELECT * FROM t ORDER BY n"}), say("Here."))
    reply = await client.chat.completions.create(model="desk", messages=HELLO)
    assert (
        reply.choices[0].message.content == "Here.\n\n| name | n |\n| --- | --- |\n| a\\|b | 1 |\n| c | 2 |"
    )


async def test_structured_output_parses(connect, model):
    class Count(BaseModel):
        n: int

    client = await connect()
    model.script(say('{"n": 3}'))
    reply = await client.chat.completions.parse(model="desk", messages=HELLO, response_format=Count)
    assert reply.choices[0].message.parsed == Count(n=3)


async def test_a_failure_is_an_error_and_is_not_retried(connect, model):
    client = await connect()
    model.script(fail(400, "no such luck", times=4))
    with pytest.raises(openai.APIStatusError, match="no such luck"):
        await client.chat.completions.create(model="desk", messages=HELLO)
    with pytest.raises(openai.APIError, match="no such luck"):
        _ = [c async for c in await client.chat.completions.create(model="desk", messages=HELLO, stream=True)]
