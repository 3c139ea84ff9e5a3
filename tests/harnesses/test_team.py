import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harnesses import ConfigError, Harness, Profile, Team
from harnesses.models import Models
from harnesses.profiles import PROFILES
from harnesses.team import json_schema, opening
from harnesses.templates import templates
from harnesses.tools.catalog import BUILT_IN
from tests.support import ROOT

ONE = "name: desk\nspecialists:\n  a: "


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("name: 9lives\nspecialists: {a: {}}", "name: a name is a letter"),
        (f"name: {'a' * 65}\nspecialists: {{a: {{}}}}", "64 at most"),
        ("name: desk", "specialists: is missing"),
        (ONE + "{tool: [x]}", "specialists.a.tool: unknown field"),
        (ONE + f"{{summary: {'x' * 301}}}", "specialists.a.summary: .* 300 characters"),
        (ONE + "{}\nprime: {handoff_limit: 159}", "prime.handoff_limit: .* 160"),
        (ONE + "{playbooks: [{name: '!', content: x}]}", "playbooks.0.name: put a letter"),
        (
            ONE + "{playbooks: [{name: a b, content: x}, {name: a_b, content: y}]}",
            "two playbooks are named a-b",
        ),
        (ONE + "{agent: coder, subagents: {b: {}}}", "cannot have subagents"),
        (ONE + "{subagents: {b: {subagents: {c: {subagents: {d: {}}}}}}}", "subagents.d: agents nest 3 deep"),
        (ONE + "{}\nmemory: {notes: world}", "memory.notes: .*'team', 'channel' or 'person'"),
        (ONE + "{}\n  a: {}", "line 4: not valid YAML: a is given twice"),
    ],
)
def test_an_error_names_the_file_the_field_and_the_cure(text, error):
    with pytest.raises(ConfigError, match=f"^desk.yaml.*{error}"):
        Team.parse(text, "desk.yaml")


@pytest.mark.parametrize(
    ("agent", "error"),
    [
        ("{subagents: {b: {}}}", "specialists.a.profile: focused has no delegation"),
        ("{profile: nosuch}", "no profile nosuch. Known: focused, delegating, router"),
        ("{profile: router, subagents: {b: {tools: [x]}}}", "specialists.a.subagents.b.tools names x"),
        ("{agent: x}", "specialists.a.agent names x"),
    ],
)
def test_a_harness_refuses_what_cannot_run(agent, error):
    with pytest.raises(ConfigError, match=error):
        Harness(Team.parse(ONE + agent), Models(), {})


def test_a_customized_profile_cannot_strand_subagents():
    team = Team.parse(ONE + "{profile: router, subagents: {b: {}}}")
    with pytest.raises(ConfigError, match="router has no delegation"):
        Harness(team, Models(), {}, profiles={"router": Profile(name="router")})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_as_editors_save_it(tmp_path, encoding):
    (file := tmp_path / "desk.yml").write_bytes(
        "specialists:\r\n  a:\r\n    summary: Café\r\n".encode(encoding)
    )
    assert Team.load(file) == Team.parse(ONE + "{summary: Café}")


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("One.\nTwo.", "One. Two."),
        ("Uses v1.2 well. Then " + "more " * 100, "Uses v1.2 well."),
        ("查询数据。" + "很" * 400, "查询数据。"),
        ("word " * 100, "word " * 58 + "word…"),
    ],
)
def test_a_missing_summary_is_the_start_of_the_instructions(text, start):
    assert opening(text) == start


@given(st.text(max_size=700))
def test_any_text_survives_export_and_its_opening_fits(text):
    team = Team(name="desk", specialists={"a": {"instructions": text}})
    assert Team.parse(team.to_yaml()) == team
    assert len(opening(text)) <= 300


def test_built_in_profiles_are_valid():
    assert {name: Profile.parse(profile.to_yaml()) for name, profile in PROFILES.items()} == PROFILES


def test_templates_run_anywhere_and_fit_the_schema():
    assert list(templates()) == ["chief-of-staff", "data-desk", "support-desk", "uploads"]
    for team in templates().values():
        assert team.resources <= BUILT_IN.keys()
        jsonschema.validate(team.model_dump(), json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"specialists": {"a": {"tool": []}}}, json_schema())


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/team.schema.json").read_text())
    assert published == json_schema(), "run: python -m harnesses.team > docs/team.schema.json"
