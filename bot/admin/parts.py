"""The parts of a team or profile that one form can change, add or remove."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from bot.admin import forms
from bot.admin.forms import Input
from bot.admin.library import Document
from harnesses.errors import ConfigError
from harnesses.events import Json
from harnesses.team import Specialist, Team
from storage.admin.library import Body

SHORT = 20


@dataclass(frozen=True, slots=True)
class Part:
    title: str
    words: Sequence[str]
    """What names it in a command, such as `playbook`, the specialist's path and the playbook's name."""
    inputs: Sequence[Input]
    node: Callable[[Body], Body]
    """What the form shows and changes, within the document."""
    finish: Callable[[Body, Body], object] | None = None
    """For a form that adds or removes: does so, given the document and the filled node."""


def editable(document: Document) -> Body:
    """As forms see it: a coding agent is written among the tools."""
    body = document.model_dump()
    if isinstance(document, Team):
        for path, agent in document.agents():
            if agent.agent:
                forms.agent(body, path).update(tools=[agent.agent], agent=None)
    return body


def restore_agents(agents: Body, kinds: Mapping[str, str]) -> None:
    """Undo `editable`."""
    for agent in agents.values():
        if coder := next((name for name in agent["tools"] if kinds.get(name) == "agent"), None):
            agent.update(agent=coder, tools=[name for name in agent["tools"] if name != coder])
        restore_agents(agent["subagents"], kinds)


def _ref(name: str, known: Sequence[str]) -> str:
    return name if len(name) <= SHORT else f"@{known.index(name)}"


def _resolve(word: str, known: Sequence[str]) -> str:
    numbered = {f"@{index}": name for index, name in enumerate(known)}
    return (
        word if word in known else (numbered | {name.lower(): name for name in known}).get(word.lower(), word)
    )


def agent_refs(team: Team) -> dict[str, str]:
    paths = [path for path, _ in team.agents()]
    return {path: _ref(path, paths) for path in paths}


def playbook_refs(agent: Specialist) -> dict[str, str]:
    known = [playbook.name for playbook in agent.playbooks]
    return {name: _ref(name, known) for name in known}


def ref_in(document: Document, part: Part) -> str:
    """The part's words, short enough for a form's command. They hold for this version alone."""
    first, *rest = part.words
    if not rest or not isinstance(document, Team):
        return first
    playbooks = playbook_refs(dict(document.agents())[rest[0]])
    known = list(playbooks)
    return " ".join(
        [first, agent_refs(document)[rest[0]], *(playbooks[_resolve(n, known)] for n in rest[1:])]
    )


def find(document: Document, given: Sequence[str], profiles: Sequence[str]) -> Part | None:
    """The part that a command's words name."""
    first, rest = given[0].lower(), given[1:]
    if not isinstance(document, Team):
        inputs = {"about": forms.PROFILE_ABOUT, "tools": forms.PROFILE_TOOLS}.get(first)
        return Part(first.capitalize(), [first], inputs, lambda body: body) if inputs and not rest else None
    refs = agent_refs(document)
    match first, [_resolve(word, list(refs)) for word in rest[:1]], rest[1:]:
        case "about", [], []:
            return Part("About", ["about"], forms.ABOUT, lambda body: body)
        case "prime", [], []:
            return Part("Prime", ["prime"], forms.PRIME, lambda body: body["prime"])
        case "specialist", [path], [] if path in refs:
            inputs = (*forms.SPECIALIST, Input("profile", "Profile", forms.one_of(profiles)))
            return Part(path, ["specialist", path], inputs, lambda body: forms.agent(body, path))
        case "specialist", named, []:
            return _new_specialist("".join(named))
        case "playbook", [path], [word] if path in refs:
            return _playbook(dict(document.agents())[path], path, word)
        case "playbook", named, [] if set(named) <= set(refs):
            return _new_playbook(list(refs), "".join(named), "")
        case "remove", named, name if len(name) < 2:
            return _removal(list(refs), "".join(named), "".join(name))
    return None


def _filled(**values: object) -> Callable[[Body], Json]:
    return lambda _: Specialist().model_dump() | values


def _new_specialist(name: str) -> Part:
    def add(team: Body, node: Body) -> None:
        agents, last = forms.siblings(team, path := node.pop("name")), path.rpartition("/")[2]
        if last in agents:
            raise ConfigError(f"There is already a specialist {path}.")
        agents[last] = node

    inputs = (Input("name", "Name, or PARENT/NAME for a subagent", required=True), *forms.SPECIALIST)
    return Part("New specialist", ["specialist"], inputs, _filled(name=name), add)


def _playbook(agent: Specialist, path: str, word: str) -> Part:
    refs = playbook_refs(agent)
    if (name := _resolve(word, list(refs))) not in refs:
        return _new_playbook([path], path, word)
    return Part(name, ["playbook", path, name], forms.PLAYBOOK, lambda body: forms.playbook(body, path, name))


def _new_playbook(paths: Sequence[str], path: str, name: str) -> Part:
    def add(team: Body, node: Body) -> None:
        playbook = {input.name: node[input.name] for input in forms.PLAYBOOK}
        forms.agent(team, node["specialist"])["playbooks"].append(playbook)

    inputs = (Input("specialist", "Specialist", forms.one_of(paths), required=True), *forms.PLAYBOOK)
    return Part(
        "New playbook", ["playbook"], inputs, _filled(specialist=path, name=name, when="", content=""), add
    )


def _removal(paths: Sequence[str], path: str, name: str) -> Part:
    def remove(team: Body, node: Body) -> None:
        agent = forms.agent(team, path := node["specialist"])
        if node["playbook"]:
            agent["playbooks"].remove(forms.playbook(team, path, node["playbook"]))
        else:
            del forms.siblings(team, path)[path.rpartition("/")[2]]

    inputs = (
        Input("specialist", "Specialist", forms.one_of(paths), required=True),
        Input("playbook", "Playbook (empty removes the specialist)"),
    )
    return Part(
        "Remove", ["remove"], inputs, _filled(specialist=path if path in paths else "", playbook=name), remove
    )
