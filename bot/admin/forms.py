"""The forms that edit a team or a profile: which fields each has, and what a typed value means."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from adapters.outbound import Field
from harnesses.errors import ConfigError
from harnesses.profiles import BUILT_IN_TOOLS
from harnesses.yaml_files import dump_yaml, parse_yaml
from storage.admin.library import Body

MAX_VALUE = 3000
"""Characters that a field holds on every platform."""
MAX_CHOICES = 25


@dataclass(frozen=True, slots=True)
class Codec:
    show: Callable[[Any], str]
    read: Callable[[str], Any]
    multiline: bool = False
    choices: Sequence[str] = ()


def names(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\s,;]+", text)))


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _choice(values: Mapping[str, Any]) -> Codec:
    shown = {value: word for word, value in values.items()}
    return Codec(shown.__getitem__, lambda word: values.get(word, word), choices=list(values))


def one_of(known: Sequence[str]) -> Codec:
    return Codec(str, str, choices=known if len(known) <= MAX_CHOICES else ())


LINE = Codec(str, str)
TEXT = Codec(str, str, multiline=True)
NAMES = Codec(", ".join, names)
_OPTIONAL = Codec(lambda value: value or "", lambda text: text or None)
_COUNT = Codec(str, lambda text: text.replace(",", ""))
_LINES = Codec("\n".join, lines, multiline=True)
_PAIRS = Codec(lambda pairs: dump_yaml(pairs) if pairs else "", lambda text: parse_yaml(text, "form"), True)
_YES_NO = _choice({"yes": True, "no": False})
_SWITCH = _choice({"chat only": None, "on": True, "off": False})
_SCOPE = _choice({"off": None, "person": "person", "channel": "channel", "team": "team"})


@dataclass(frozen=True, slots=True)
class Input:
    key: str
    """Dotted, within the part that the form edits."""
    label: str
    codec: Codec = LINE
    required: bool = False

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]

    def _holder(self, node: Body) -> Body:
        return node[self.key.partition(".")[0]] if "." in self.key else node

    def text(self, node: Body) -> str:
        return tidy(self.codec.show(self._holder(node)[self.name]))

    def put(self, node: Body, text: str) -> None:
        self._holder(node)[self.name] = self.codec.read(text)

    def field(self, text: str) -> Field:
        if len(text) > MAX_VALUE:
            return Field(self.name, f"{self.label[:14]}: too long; empty keeps it", multiline=True)
        choices = list(self.codec.choices)
        return Field(
            self.name, self.label, text, self.codec.multiline, self.required or bool(choices), choices
        )


def tidy(text: str) -> str:
    """Without the differences that a trip through a form makes."""
    return text.replace("\r\n", "\n").strip()


def changed(inputs: Sequence[Input], node: Body, values: Mapping[str, str]) -> dict[str, str]:
    """The values that differ from what the form showed."""
    found = {}
    for input in inputs:
        was = input.text(node)
        now = tidy(values.get(input.name, was))
        if now != was and (now or len(was) <= MAX_VALUE):
            found[input.name] = now
    return found


ABOUT = (
    Input("description", "Description"),
    Input("starters", "Starter questions, one a line", _LINES),
    Input("uploads.images", "Take images", _SWITCH),
    Input("uploads.files", "Take files", _SWITCH),
    Input("memory.notes", "Remember notes for each", _SCOPE),
)
PRIME = (
    Input("instructions", "Instructions", TEXT),
    Input("model", "Model (empty for the default)", _OPTIONAL),
    Input("handoff", "Prime rewrites a lone answer", _choice({"auto": "auto", "always": "always"})),
    Input("handoff_limit", "Characters read of each answer", _COUNT, required=True),
)
SPECIALIST = (
    Input("summary", "Summary, which Prime routes by"),
    Input("instructions", "Instructions", TEXT),
    Input("tools", "Tools, with commas between", NAMES),
    Input("model", "Model (empty for Prime's)", _OPTIONAL),
)
PLAYBOOK = (
    Input("name", "Name", required=True),
    Input("when", "When to use it"),
    Input("content", "Content", TEXT, required=True),
)
PROFILE_ABOUT = (Input("description", "Description"), Input("suffix", "Prompt suffix", TEXT))
PROFILE_TOOLS = (
    Input("own_tools", "Sees its own tools", _YES_NO),
    Input("built_ins", ",".join(BUILT_IN_TOOLS)[:45], NAMES),
    Input("general_purpose", "Has a general-purpose subagent", _YES_NO),
    Input("tool_descriptions", "Tool descriptions, as `tool: text`", _PAIRS),
)


def siblings(team: Body, path: str) -> Body:
    """The agents among which the one with this path stands, or would."""
    agents: Body = team["specialists"]
    for parent in path.split("/")[:-1]:
        if parent not in agents:
            raise ConfigError(f"There is no specialist {parent[:70]}.")
        agents = agents[parent]["subagents"]
    return agents


def agent(team: Body, path: str) -> Body:
    found: Body | None = siblings(team, path).get(path.rpartition("/")[2])
    if found is None:
        raise ConfigError(f"There is no specialist {path[:70]}.")
    return found


def playbook(team: Body, path: str, name: str) -> Body:
    playbooks: list[Body] = agent(team, path)["playbooks"]
    if (found := next((one for one in playbooks if one["name"].casefold() == name.casefold()), None)) is None:
        raise ConfigError(f"{path} has no playbook {name[:70]}.")
    return found
