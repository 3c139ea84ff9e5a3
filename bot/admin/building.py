"""Have a model design a team. It chooses among names that exist, and its plan is checked like any edit."""

import re
import unicodedata
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from bot.admin.verified import terms
from harnesses.errors import ConfigError, first_problem
from harnesses.events import Json
from harnesses.models import Request
from harnesses.team import Team, opening
from harnesses.yaml_files import validate

MAX_SPECIALISTS = 8
STARTERS = 3

_Said = Annotated[str, Field(min_length=1)]
_PROMPT = """You design a team of AI specialists for a company chat. Prime reads each question and routes it.
Make one specialist for each role that is asked for, and no others.
Give each only the tools that it needs, from this list:
{tools}

Reply with JSON alone:
name: a short name for the team
description: one sentence
prime: instructions for Prime on tone and priorities
specialists: each has
  name: one word
  summary: which questions it takes
  instructions: how it should work
  missing: the system that its instructions name, if no listed tool reaches it; else ""
  tools: from the list; [] if none fits
starters: three questions that a person might ask this team"""


class Role(BaseModel):
    name: _Said
    summary: _Said
    instructions: _Said
    missing: str | None = None
    tools: list[str] = []


class Plan(BaseModel):
    name: _Said
    description: str = ""
    prime: str = ""
    specialists: list[Role] = Field(min_length=1, max_length=MAX_SPECIALISTS)
    starters: list[_Said] = Field(min_length=STARTERS)


def _schema(tools: Mapping[str, str]) -> Json:
    """In the subset that strict providers and local grammars both take."""

    def record(**fields: Json) -> Json:
        return {
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }

    def some(item: Json, least: int, most: int) -> Json:
        return {"type": "array", "items": item, "minItems": least, "maxItems": most}

    text = {"type": "string"}
    held = some(text | {"enum": list(tools)}, 0, 6)
    role = record(name=text, summary=text, instructions=text, missing=text, tools=held)
    return record(
        name=text,
        description=text,
        prime=text,
        specialists=some(role, 1, MAX_SPECIALISTS),
        starters=some(text, STARTERS, STARTERS),
    )


def _name(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9_]+", "-", plain.lower())[:40].strip("-")


def _team(plan: Plan, tools: Mapping[str, str], kinds: Mapping[str, str]) -> Team:
    specialists: Json = {}
    for role in plan.specialists:
        if unknown := [name for name in role.tools if name not in tools]:
            raise ConfigError(
                f"{unknown[0][:70]} is not among the tools. Use a listed one, or put it in missing."
            )
        if (name := _name(role.name)) in specialists:
            raise ConfigError(f"Two specialists are named {name}. Rename one.")
        coder = next((tool for tool in role.tools if kinds.get(tool) == "agent"), None)
        specialists[name] = {"summary": opening(role.summary), "instructions": role.instructions}
        specialists[name] |= {"agent": coder} if coder else {"tools": list(dict.fromkeys(role.tools))}
    body = {
        "name": _name(plan.name),
        "description": opening(plan.description),
        "starters": [opening(question) for question in plan.starters[:STARTERS]],
        "prime": {"instructions": plan.prime},
        "specialists": specialists,
    }
    return validate(Team, body, "team")


def _missing(plan: Plan) -> list[str]:
    """Small models fill this in regardless, so it counts only if the role speaks of it and holds no such tool."""
    found = []
    for role in plan.specialists:
        wanted, about = terms(role.missing or ""), terms(f"{role.name} {role.summary} {role.instructions}")
        if wanted & about and not wanted & terms(" ".join(role.tools)):
            found.append(f"{role.missing} (for {_name(role.name)})")
    return found


async def design(
    description: str,
    tools: Mapping[str, str],
    kinds: Mapping[str, str],
    ask: Callable[[Request], Awaitable[str]],
) -> tuple[Team, list[str]]:
    """The team, and what it would need and cannot have. Raises ConfigError if one repair does not mend it."""

    def read(reply: str) -> tuple[Team, list[str]]:
        try:
            plan = Plan.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
        except ValidationError as error:
            raise ConfigError(first_problem(error)) from error
        return _team(plan, tools, kinds), _missing(plan)

    listed = "\n".join(f"- {name}: {about}" for name, about in tools.items())
    messages = [
        {"role": "system", "content": _PROMPT.format(tools=listed)},
        {"role": "user", "content": description},
    ]
    shape = {"name": "team", "strict": True, "schema": _schema(tools)}
    options = {"response_format": {"type": "json_schema", "json_schema": shape}}
    reply = await ask(Request(list(messages), options=dict(options)))
    try:
        return read(reply)
    except ConfigError as error:
        messages.append({"role": "assistant", "content": reply})
        messages.append(
            {"role": "user", "content": f"That cannot be used: {error}\nReply with the mended JSON."}
        )
    return read(await ask(Request(messages, options=options)))
