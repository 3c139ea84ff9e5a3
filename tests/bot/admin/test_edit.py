"""Forms for teams and profiles."""

import asyncio

import pytest

from tests.support.admin import obedient
from tests.support.memory_platform import text_of


def values(form):
    return {field.name: field.value for field in form.fields}


async def test_every_part_of_a_team_is_reached_by_buttons(crew):
    async def menu(label):
        return await crew.click(await crew.do("edit"), label)

    await crew.send(
        await menu("About"), description="Helps.", starters="One?\r\n\r\nTwo?", notes="person", files="off"
    )
    await crew.send(await menu("Prime"), model="gpt-5", handoff="always", handoff_limit="2,000")
    await crew.send(await menu("helper"), tools="python, scratch", profile="delegating")
    await crew.send(await menu("Add a specialist"), name="helper/junior", instructions="Assist.")
    await crew.send(await menu("Add a specialist"), name="spare")
    for name in ("Refund steps", "Old"):
        form = await crew.click(await menu("Playbooks"), "Add a playbook")
        await crew.send(form, specialist="helper", name=name, content="First, ask.")
    await crew.send(await crew.click(await menu("Playbooks"), "helper: Refund-steps"), when="Refunds.")
    await crew.send(await menu("Remove…"), specialist="helper", playbook="old")
    await crew.send(await crew.do("edit desk remove spare"))
    assert (await crew.latest()).model_dump(exclude_defaults=True) == {
        "name": "desk",
        "description": "Helps.",
        "starters": ["One?", "Two?"],
        "prime": {"model": "gpt-5", "handoff": "always", "handoff_limit": 2000},
        "specialists": {
            "helper": {
                "instructions": "Say ALPHA.",
                "tools": ["python", "scratch"],
                "playbooks": [{"name": "Refund-steps", "when": "Refunds.", "content": "First, ask."}],
                "profile": "delegating",
                "subagents": {"junior": {"instructions": "Assist."}},
            }
        },
        "uploads": {"files": False},
        "memory": {"notes": "person"},
    }
    assert "helper/junior" in await crew.read("show")
    assert "Nothing changed" in text_of(await crew.edit("desk about"))


async def test_admins_who_save_at_once_in_two_processes_lose_nothing(database, start):
    one, two = await start(), await start()
    forms = [await crew.do("edit desk specialist helper") for crew in (one, two)]
    add = await one.do("edit desk specialist")
    await asyncio.gather(
        one.send(forms[0], summary="From one."),
        two.send(forms[1], instructions="From two."),
        *(crew.send(add, name=f"s{n}") for n, crew in enumerate([one, two] * 3)),
    )
    team = await one.latest()
    assert (team.specialists["helper"].summary, team.specialists["helper"].instructions) == (
        "From one.",
        "From two.",
    )
    assert set(team.specialists) == {"helper", *(f"s{n}" for n in range(6))}


async def test_two_edits_of_one_field_are_shown_to_the_later_admin(crew):
    form = await crew.do("edit desk prime")
    await crew.send(form, instructions="Theirs.", handoff="always")
    refused = await crew.send(form, instructions="Mine.")
    assert "Someone changed `instructions`" in text_of(refused) and "Theirs." in text_of(refused)
    assert (await crew.latest()).prime.instructions == "Theirs."
    again = await crew.click(refused, "Open it again, with my changes")
    assert (values(again)["instructions"], values(again)["handoff"]) == ("Mine.", "always")
    await crew.send(again)
    assert (await crew.latest()).prime.instructions == "Mine."


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"tools": "/etc/passwd"}, "a name is a letter"),
        ({"tools": "payroll"}, "no resource"),
        ({"model": "local:/tmp/model.gguf"}, "Only threadcrew.yaml"),
        ({"model": "http://127.0.0.1:9/v1"}, "Only threadcrew.yaml"),
        ({"model": "${OPENAI_API_KEY}"}, "Only threadcrew.yaml"),
        ({"profile": "nosuch"}, "no profile nosuch"),
        ({"summary": "x" * 301}, "300"),
    ],
)
async def test_a_wrong_form_saves_nothing_and_keeps_what_was_typed(crew, wrong, cause):
    refused = await crew.edit("desk specialist helper", instructions="An hour's work.", **wrong)
    assert cause in text_of(refused) and crew.app.teams.state.find("team", "desk").latest == 1
    again = values(await crew.click(refused, "Open it again, with my changes"))
    assert again == again | wrong | {"instructions": "An hour's work."}


async def test_the_longest_names_and_texts_survive_a_form(start):
    name, long = "n" * 64, "word " * 5000
    playbooks = [{"name": f"{'p' * 60}{n}", "content": long} for n in range(2)]
    crew = await start({"name": name, "specialists": {name: {"instructions": long, "playbooks": playbooks}}})
    await crew.send(await crew.click(await crew.do("edit"), name), summary="Short.")
    listed = await crew.click(await crew.do("edit"), "Playbooks")
    await crew.send(await crew.do(listed.parts[-1].buttons[1].command, via="click"), when="Always.")
    agent = (await crew.latest(name)).specialists[name]
    assert (agent.summary, agent.instructions) == ("Short.", long)
    assert [(playbook.when, playbook.content) for playbook in agent.playbooks] == [
        ("", long),
        ("Always.", long),
    ]
    for command in ("show", "diff", "history", "bind", "home", "cases", f"new {'m' * 64}"):
        await crew.do(command)


async def test_a_profile_is_edited_published_and_reset(crew, model):
    model.script(obedient())
    saved = await crew.edit("profile focused about", suffix="Say GAMMA.")
    assert "Agents affected: desk/helper" in text_of(saved)
    assert "GAMMA" not in await crew.ask() and "GAMMA" in await crew.read("try Hello")
    await crew.click(saved, "Publish")
    assert "GAMMA" in await crew.ask()
    assert "focused | v2 |  | built in, customized | 1 agent" in await crew.read("profiles")
    assert "cannot be deleted" in await crew.read("delete profile focused")
    await crew.click(await crew.do("reset profile focused"), "Reset")
    assert "GAMMA" not in await crew.ask() and "customized" not in await crew.read("profiles")


async def test_a_profile_in_use_cannot_be_deleted_or_lose_delegation(crew):
    await crew.do("new profile lead delegating")
    await crew.edit("desk specialist helper", profile="lead")
    await crew.edit("desk specialist helper/junior")
    assert "could never run" in text_of(await crew.edit("profile lead tools", built_ins="todo"))
    assert "still used by `desk/helper`" in await crew.read("delete profile lead yes")
    await crew.do("restore desk 1")
    await crew.click(await crew.do("delete profile lead"), "Delete")
    assert "lead" not in await crew.read("profiles")
    assert "no profile lead" in await crew.read("restore desk 2")


async def test_tools_says_which_profiles_hide_each(crew):
    lines = {line.split(" | ")[0]: line.split(" | ")[-1] for line in (await crew.read("tools")).splitlines()}
    assert (lines["python"], lines["delegate"], lines["write_todos"]) == (
        "router",
        "focused",
        "focused, router",
    )
