"""A typed Python function as a tool."""

import asyncio
import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from harnesses.errors import ConfigError
from harnesses.events import Output
from harnesses.team import NAME
from harnesses.tools.base import Context, Tool, parser


def tool(function: Callable[..., Any], *, name: str = "", acts: bool = False, direct: bool = False) -> Tool:
    """The model sees the function's name, docstring and typed parameters.

    A parameter of type Context is filled in by us, and one bound by `partial` is hidden. A plain
    function runs in a thread, where Stop cannot end it.

    It may return text, an Output or anything that pydantic can write as JSON, and it raises
    ToolError to tell the model of a failure. With `acts`, each call needs approval. With `direct`, what it
    returns is the agent's answer.
    """
    original = function.func if isinstance(function, partial) else function
    name = name or getattr(original, "__name__", "")
    if not re.fullmatch(NAME, name):
        raise ConfigError(
            f"A tool cannot be called {name!r}. Give it a name, as in tool(function, name=...)."
        )
    arguments, wants_context = _arguments(function, name)

    async def run(parsed: BaseModel, context: Context) -> Output:
        given = {field.alias or "": getattr(parsed, key) for key, field in arguments.model_fields.items()}
        given |= dict.fromkeys(wants_context, context)
        if inspect.iscoroutinefunction(function):
            value = function(**given)
        else:
            value = await asyncio.to_thread(function, **given)
        value = await value if inspect.isawaitable(value) else value
        if isinstance(value, Output):
            return value
        return Output(value if isinstance(value, str) else to_json(value, fallback=str).decode())

    schema = arguments.model_json_schema(schema_generator=_Untitled)
    return Tool(name, inspect.getdoc(original) or "", schema, parser(arguments), run, acts, direct)


def _arguments(function: Callable[..., Any], name: str) -> tuple[type[BaseModel], list[str]]:
    """A model of the parameters that the model gives, and the names of those that take the Context."""
    bound = function.keywords if isinstance(function, partial) else {}
    fields: dict[str, Any] = {}
    wants_context = []
    for key, parameter in inspect.signature(function, eval_str=True).parameters.items():
        if key in bound:
            continue
        named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if not named or parameter.annotation is parameter.empty:
            raise ConfigError(f"Tool {name}: make `{key}` a named parameter with a type.")
        if parameter.annotation is Context:
            wants_context.append(key)
        else:
            # Under an alias, a parameter may have a name that BaseModel uses, such as `json` or `schema`.
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"field_{key}"] = (Annotated[parameter.annotation, Field(alias=key)], default)
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields), wants_context


class _Untitled(GenerateJsonSchema):
    """A title only repeats a parameter's name, and costs tokens in every prompt."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
