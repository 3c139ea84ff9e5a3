"""Answers that must fit a JSON Schema or a pydantic model."""

import asyncio
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import SchemaError, SchemaValidator, core_schema

from harnesses import prompts
from harnesses.dialogue import text_of
from harnesses.errors import ConfigError, ModelError, first_problem
from harnesses.events import Final, Json
from harnesses.models import Model, Request
from harnesses.run import Run

MAX_BYTES = 64_000
MAX_REFERENCES = 50_000
"""How many `$ref`s one check may follow. A few of them that branch could otherwise take for ever."""
REPAIR_STEP = 100
"""Past any step of Prime's own."""
_FENCED = re.compile(r"^```(?:json)?\n(.*?)\n```", re.DOTALL | re.MULTILINE)


def check_schema(schema: Any) -> None:
    """Raises ConfigError, with code `bad_schema`, for a schema that cannot be used."""
    import jsonschema

    try:
        if not isinstance(schema, dict) or len(orjson.dumps(schema)) > MAX_BYTES:
            raise ValueError("give a JSON object of 64 KB at most")
        jsonschema.Draft202012Validator.check_schema(schema)
        for part in _objects(schema):
            if "patternProperties" in part or (part is not schema and isinstance(part.get("$schema"), str)):
                raise ValueError("patternProperties and a nested $schema are not supported")
            if isinstance(reference := part.get("$ref"), str) and not reference.startswith("#"):
                raise ValueError("a $ref must start with #")
            if isinstance(pattern := part.get("pattern"), str):
                _matcher(pattern)
    except jsonschema.SchemaError as error:
        raise _bad_schema(f"at {error.json_path}, {error.message[:200]}") from error
    except SchemaError as error:
        raise _bad_schema("a pattern may not look around or refer back") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise _bad_schema(str(error)) from error


def _bad_schema(problem: str) -> ConfigError:
    return ConfigError(f"The schema cannot be used: {problem}.", code="bad_schema")


def _objects(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _objects(part)


def _matcher(pattern: str) -> SchemaValidator:
    """pydantic's engine takes linear time. With `re`, a caller's pattern could stall the whole process."""
    return SchemaValidator(core_schema.str_schema(pattern=pattern))


def _misfit(schema: Json, value: Any) -> str:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    followed = count()

    def pattern(validator: Any, pattern: str, text: Any, _: Any) -> Iterator[Exception]:
        if isinstance(text, str) and not _matcher(pattern).isinstance_python(text):
            yield exceptions.ValidationError(f"{text!r} does not match {pattern!r}")

    def reference(*arguments: Any) -> Any:
        if next(followed) > MAX_REFERENCES:
            raise RecursionError
        return Draft202012Validator.VALIDATORS["$ref"](*arguments)

    keywords = {"pattern": pattern, "$ref": reference, "$dynamicRef": reference}
    checker = validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
    plain = {key: part for key, part in schema.items() if key != "$schema"}  # it would choose another checker
    try:
        error = exceptions.best_match(checker(plain, registry=Registry()).iter_errors(value))
    except (Unresolvable, RecursionError) as cause:
        raise _bad_schema("a $ref leads nowhere, or never ends") from cause
    return f"{error.json_path}: {error.message[:300]}" if error else ""


def _not_json(constant: str) -> None:
    raise ValueError(f"{constant} is not allowed")


def _read(schema: Json | type[BaseModel], answer: str) -> tuple[str, str]:
    """The JSON in an answer, and what is wrong with it."""
    text = fenced[1] if (fenced := _FENCED.search(answer)) else answer
    try:
        value = json.loads(text, parse_constant=_not_json)
        if isinstance(schema, dict):
            return text, _misfit(schema, value)
        schema.model_validate_json(text)
    except ValidationError as error:
        return text, first_problem(error)
    except (ValueError, RecursionError) as error:
        return text, f"it is not JSON: {error}"
    return text, ""


async def conform(run: Run, model: Model, final: Final) -> Final:
    """The ending with its answer as valid JSON, repaired once if need be. Raises ModelError otherwise."""
    assert run.turn.schema is not None
    text, problem = await asyncio.to_thread(_read, run.turn.schema, final.text)
    if problem:
        told = f"Question: {run.turn.question}\n\nAnswer: {final.text}\n\nWhat is wrong: {problem}"
        system = prompts.join(prompts.REPAIR, prompts.answer_as(run.schema))
        request = Request([{"role": "system", "content": system}, {"role": "user", "content": told}])
        if run.schema and run.schema.get("type") == "object":
            shape = {"name": "answer", "schema": run.schema}
            request.options["response_format"] = {"type": "json_schema", "json_schema": shape}
        reply = await run.ask(model, "", REPAIR_STEP, request)
        text, problem = await asyncio.to_thread(_read, run.turn.schema, text_of(reply))
    if problem:
        raise ModelError(f"The answer does not fit the schema: {problem}", code="bad_output")
    return replace(final, text=text, structured=True)
