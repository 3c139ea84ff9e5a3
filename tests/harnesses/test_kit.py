"""Playbooks, skills, profiles and subagents."""

import pytest

from harnesses import ConfigError, Context, Profile
from harnesses.tools import skills
from harnesses.tools.skills import Skills
from tests.support.engine import last, take
from tests.support.model import call, calls, fail, say, text_of, tool_names


def look():
    """Looks."""
    return "seen"


def system(body):
    return body["messages"][0]["content"]


async def test_playbooks_are_listed_briefly_and_read_whole_on_demand(model):
    books = [
        {"name": "Refund a sale!", "content": (content := "# When money goes back\n" + "step " * 11_000)}
    ]
    books += [{"name": f"b{n}", "when": "w" * 300, "content": "x"} for n in range(39)]
    model.script(call("read_playbook", {"name": "Refund-a-sale"}), call("read_playbook"), say("Done."))
    await take({"a": {"playbooks": books}})
    lines = [line for line in system(model.requests[0]).splitlines() if line.startswith("- ")]
    assert (len(lines), lines[0], len(lines[1])) == (30, "- Refund-a-sale: When money goes back", 200)
    assert "step step" not in text_of(model.requests[0])
    assert last(model.requests[1]) == content and "b38" in last(model.requests[2])


def write_skill(root, name, text, encoding="utf-8"):
    (folder := root / name).mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_bytes(text.encode(encoding))
    return folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_skill_reads_as_editors_save_it(tmp_path, encoding):
    write_skill(
        tmp_path,
        "x",
        "---\r\nname: pdf\r\ndescription: >\r\n  Fill in\r\n  forms.\r\n---\r\nCafé\r\n",
        encoding,
    )
    [skill] = await Skills(tmp_path).skills()
    assert (skill.playbook.name, skill.playbook.cue, skill.playbook.content) == (
        "pdf",
        "Fill in forms.",
        "Café",
    )


async def test_skills_work_as_playbooks_and_give_no_file_outside_their_folder(model, tmp_path):
    folder = write_skill(tmp_path / "skills", "forms", "Fill in forms.\nSee more.md")
    write_skill(tmp_path / "skills", "broken", "---\nname: [\n---\nx")
    (tmp_path / "secret").write_text("canary")
    (folder / "more.md").write_text("More.")
    (folder / ".env").write_text("canary")
    (folder / "link").symlink_to(tmp_path / "secret")

    def where(context: Context):
        return str(context.skills == {"forms": folder})

    files = ["", "more.md", "../../secret", str(tmp_path / "secret"), "link", ".env"]
    model.script(
        calls(*[("read_playbook", {"name": "forms", "file": f}) for f in files], ("where", {})), say("Ok.")
    )
    report = await take(
        {"a": {"tools": ["s", "t"]}}, resources={"s": Skills(tmp_path / "skills"), "t": where}
    )
    ended = list(report.agents["a"].calls.values())
    assert [one.output.text for one in ended if one.status == "done"] == [
        "Fill in forms.\nSee more.md",
        "More.",
        "True",
    ]
    assert "canary" not in text_of(model.requests[1]) and "- forms: Fill in forms." in system(
        model.requests[0]
    )
    assert "broken/SKILL.md, line" in report.notes[0]


async def test_skills_follow_their_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(skills, "FRESH_SECONDS", 0)
    resource = Skills(tmp_path)
    with pytest.raises(ConfigError, match="No skill was found"):
        await resource.check()
    for text in ("Old.", "Newer."):
        write_skill(tmp_path, "a", text)
        assert [skill.playbook.content for skill in await resource.skills()] == [text]
    assert await resource.check() == "1 skill"


@pytest.mark.parametrize(
    ("agent", "seen"),
    [
        ({}, ["look"]),
        ({"profile": "router", "subagents": {"b": {}}}, ["delegate"]),
        (
            {"profile": "delegating", "subagents": {"b": {}}},
            ["delegate", "write_todos", "write_scratch", "read_scratch", "look"],
        ),
        ({"profile": "bare", "playbooks": [{"name": "p", "content": "x"}]}, ["look"]),
    ],
)
async def test_a_profile_chooses_the_tools_that_are_seen(model, agent, seen):
    model.script(say("Ok."))
    await take(
        {"a": {"tools": ["t"], **agent}}, resources={"t": look}, profiles=[Profile(name="bare", built_ins=[])]
    )
    assert tool_names(model.requests[0]) == seen


async def test_each_agent_in_a_tree_uses_its_own_profile(model):
    boss = Profile(
        name="boss",
        built_ins=["delegation"],
        general_purpose=True,
        suffix="SUFFIX",
        tool_descriptions={"look": "Peers."},
    )
    model.script(
        call("delegate", {"agent": "general-purpose", "task": "x"}), call("look"), say("Seen."), say("Done.")
    )
    team = {"a": {"tools": ["t"], "profile": "boss", "model": "own"}}
    report = await take(team, resources={"t": look}, profiles=[boss])
    parent, child = model.requests[:2]
    assert "SUFFIX" in system(parent) and parent["tools"][1]["function"]["description"] == "Peers."
    assert "SUFFIX" not in system(child) and [t["function"]["description"] for t in child["tools"]] == [
        "Looks."
    ]
    assert (child["model"], list(report.agents), report.text) == ("own", ["a", "a/general-purpose"], "Done.")


async def test_a_subagent_can_be_called_again_and_its_failure_is_told_to_its_parent(model):
    model.script(
        calls(*[("delegate", {"agent": "b", "task": task}) for task in ("one", "two")]),
        say("First.", when=lambda body: last(body) == "one"),
        fail(400, "oops", when=lambda body: last(body) == "two"),
        call("delegate", {"agent": "b", "task": "three"}, when="Make none up"),
        say("Third."),
        say("Done.", when="Third."),
    )
    report = await take({"a": {"profile": "router", "subagents": {"b": {}}}})
    assert {path: agent.answer for path, agent in report.agents.items()} == {
        "a": "Done.",
        "a/b": "First.",
        "a/b#2": "",
        "a/b#3": "Third.",
    }


async def test_scratch_files_go_with_the_run(model):
    team, read = {"a": {"profile": "delegating"}}, ("read_scratch", {"name": "n"})
    model.script(
        calls(("write_scratch", {"name": "n", "text": "kept"}), ("write_todos", {"todos": "[ ] read"})),
        calls(read),
        say("Ok.", when=lambda body: last(body) == "kept"),
        calls(read),
        say("Gone.", when="no scratch file n"),
    )
    assert [(await take(team)).text for _ in "12"] == ["Ok.", "Gone."]
