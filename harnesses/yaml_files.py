"""YAML that people write, checked against a pydantic model, with errors that name the place and the cure."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from harnesses.errors import ConfigError, first_problem

MAX_BYTES = 4_000_000
MAX_DEPTH = 40


class Strict(BaseModel):
    """A model that refuses unknown fields, so that a typo never passes for a setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)


Model = TypeVar("Model", bound=BaseModel)


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"{key.value} is given twice", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _check_shape(data: str | bytes) -> None:
    """Aliases and deep nesting let a small file cost any amount of memory or stack."""
    depth = 0
    for event in yaml.parse(data, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise yaml.MarkedYAMLError(None, None, "write the value in place of the alias", event.start_mark)  # type: ignore[arg-type]
        if depth > MAX_DEPTH:
            raise yaml.MarkedYAMLError(None, None, f"nested over {MAX_DEPTH} deep", event.start_mark)  # type: ignore[arg-type]


def parse_yaml(data: str | bytes, origin: str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{origin} is over {MAX_BYTES // 1_000_000} MB; make it smaller.")
    try:
        _check_shape(data)
        value = yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(f"{origin}{line}: not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"{origin}: not valid YAML in UTF-8: {str(error).splitlines()[0]}.") from error
    if value is not None and not isinstance(value, dict):
        raise ConfigError(f"{origin}: write `field: value` lines at the top level.")
    return value or {}


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        return parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error


def validate(model: type[Model], value: Any, origin: str) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise ConfigError(f"{origin}: {first_problem(error)}") from error


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Only double quotes carry U+0085, which YAML reads as a line break.
        style = '"' if "\x85" in text else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_yaml(value: Any) -> str:
    """YAML as a person would write it: fields in order, and text of several lines as a block."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
