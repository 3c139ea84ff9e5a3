"""Drafts, publishing, history and bindings."""

import asyncio

import pytest
import sqlalchemy as sa

from adapters.outbound import Upload
from tests.support import until
from tests.support.admin import DESK, obedient
from tests.support.memory_platform import text_of
from tests.support.model import say


async def test_an_edit_is_a_draft_until_another_process_publishes_it(database, start, model):
    model.script(obedient())
    server, shell = await start(), await start()
    assert "ALPHA" in await server.ask()
    saved = await shell.edit("desk specialist helper", instructions="Say BETA.")
    assert "ALPHA" in await server.ask()
    assert "BETA" in await server.read("try Hello")
    assert "-    instructions: Say ALPHA.\n+    instructions: Say BETA." in await shell.read("diff")
    published = await shell.click(saved, "Publish")
    assert "BETA" in await server.ask()
    await shell.click(published, "Go back to v1")
    assert "ALPHA" in await server.ask()
    history = [line.split(" | ") for line in (await server.read("history desk")).splitlines()[2:5]]
    assert [(row[0], row[1], row[3], row[4]) for row in history] == [
        ("v3", "live", "admin", "restored v1"),
        ("v2", "was live", "admin", "helper: instructions"),
        ("v1", "was live", "team file", "from the file"),
    ]
    actions = [line.split(" | ")[2] for line in (await server.read("audit")).splitlines()[2:6]]
    assert actions == ["restore", "publish", "try", "edit"]


async def test_a_warm_question_reads_the_admins_tables_once(crew, model):
    model.script(obedient())
    await crew.ask()
    statements = []
    sa.event.listen(sa.Engine, "before_cursor_execute", listen := lambda *call: statements.append(call[2]))
    try:
        await crew.ask()
        turn, statements[:] = list(statements), []
        await asyncio.gather(*(crew.app.teams.for_place(crew.chat.place()) for _ in range(50)))
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", listen)
    ours = ("revision", "subjects", "versions", "bindings", "caps", "tallies", "holds", "cases", "gaps")
    assert [name for text in turn for name in ours if f"FROM {name}" in text or f"INTO {name}" in text] == [
        "revision"
    ]
    assert len(statements) == 1


async def test_a_queued_turn_keeps_its_version_and_its_profiles(crew, model):
    model.script(obedient())
    wake, held = crew.app.queue.wake, []
    crew.app.queue.wake = held.append
    await crew.chat.say("Hello", "early")
    crew.app.queue.wake = wake
    for command, values in (
        ("desk specialist helper", {"instructions": "Say BETA."}),
        ("profile focused about", {"suffix": "Say GAMMA."}),
    ):
        form = await crew.chat.command(f"edit {command}", who="admin")
        await crew.chat.command(form.command, who="admin", via="form", values=values)
    for command in ("publish desk", "publish profile focused"):
        await crew.chat.command(command, who="admin")
    wake(held[0])
    assert "BETA GAMMA" in await crew.ask()
    assert "ALPHA" in crew.chat.text("early") and "GAMMA" not in crew.chat.text("early")


async def test_a_stale_publish_button_publishes_nothing(crew):
    mine = await crew.edit("desk prime", instructions="Mine.")
    await crew.edit("desk prime", handoff="always")
    assert "The draft is v3, not v2" in text_of(await crew.click(mine, "Publish"))
    assert (await crew.app.teams.live("desk")).number == 1


async def test_binding_changes_new_threads_only(start, model):
    model.script(obedient())
    crew = await start(DESK, {"name": "Other", "specialists": {"one": {"instructions": "Say OMEGA."}}})
    await crew.ask(thread="old")
    assert "`Other` answers" in await crew.read("bind other", who="manager")
    assert "OMEGA" in await crew.ask() and "OMEGA" not in await crew.ask(thread="old")
    assert "ALPHA" in await crew.ask(channel="elsewhere")
    await crew.do("bind none")
    assert await crew.ask() == ""
    assert (await crew.ask(thread="old")).count("ALPHA") == 3
    await crew.do("bind default")
    assert "ALPHA" in await crew.ask()
    assert "Did you mean `desk`?" in await crew.read("bind dsek")


async def test_deleting_asks_first_and_a_namesake_inherits_no_channel(crew, model):
    model.script(obedient())
    assert "default team" in await crew.read("delete desk")
    await crew.click(await crew.click(await crew.do("new help"), "support-desk"), "Bind it here")
    question = await crew.do("delete help")
    assert "silences the 1 channel" in text_of(question) and "help" in await crew.app.teams.names()
    await crew.click(question, "Delete")
    assert await crew.app.teams.names() == ["desk"] and await crew.ask() == ""
    await crew.do("new help data-desk")
    assert await crew.ask() == ""
    await crew.do("restore help 1")
    assert "tickets" in (await crew.app.teams.live("help")).team.specialists


@pytest.mark.parametrize("name", ["desk", "DESK", "none", "9lives", "a/b"])
async def test_new_refuses_a_taken_or_bad_name(crew, name):
    await crew.do(f"new {name} data-desk")
    assert await crew.app.teams.names() == ["desk"] and (await crew.latest()).specialists.keys() == {"helper"}


async def test_a_template_gets_the_unfenced_resources(start):
    crew = await start(
        resources={"sales": {"sql": "a.csv"}, "pay": {"sql": "b.csv", "people": ["memory:hr"]}}
    )
    await crew.do("new data data-desk")
    assert (await crew.latest("data")).specialists["analyst"].tools == ["sales", "scratch"]


async def test_an_export_imports_as_the_same_team(crew):
    await crew.do("new staff chief-of-staff")
    [file] = (await crew.do("export staff")).parts
    assert isinstance(file, Upload)
    assert "Nothing changed" in await crew.read("import", files={"staff.yaml": file.data})
    windows = file.data.decode().replace("\n", "\r\n").encode("utf-8-sig")
    assert "Made the team `copy`" in await crew.read("import copy", files={"staff (1).yaml": windows})
    assert (await crew.latest("copy")).specialists == (await crew.latest("staff")).specialists
    assert "v2 as a draft" in await crew.read("import desk", files={"staff.yaml": file.data})
    assert "Attach one YAML file" in await crew.read("import")


@pytest.mark.parametrize(
    "text",
    [
        "specialists: {a: {tools: [/etc/passwd]}}",
        "specialists: {a: {tools: [payroll]}}",
        "specialists: {a: {tools: [{sql: ./secret.db}]}}",
        "specialists: {a: {agent: 'sh -c id'}}",
        "specialists: {a: {model: 'local:/etc/model.gguf'}}",
        "specialists: {a: {profile: delegating, subagents: {b: {model: 'http://127.0.0.1:9/v1'}}}}",
        "specialists: {a: {}}\nprime: {model: '${OPENAI_API_KEY}'}",
        "specialists: {a: {}}\nprime: {model: ../../model}",
        "specialists: {a: {}}\nresources: {x: {mcp: {command: [id]}}}",
        "specialists: {a: {}}\nproviders: {x: {base_url: 'http://127.0.0.1:9'}}",
        "specialists: {a: {playbooks: [{name: p, path: /etc/passwd}]}}",
        "specialists: !!python/object/apply:os.getcwd []",
    ],
)
async def test_no_import_names_a_path_command_url_or_secret(crew, text):
    for command in ("import", "import desk"):
        reply = await crew.read(command, files={"new.yaml": text.encode()})
        assert "Saved" not in reply and "Made" not in reply
    assert [(team.name, team.latest) for team in crew.app.teams.state.all("team")] == [("desk", 1)]


async def test_a_variable_in_instructions_stays_text(crew, model):
    model.script(say("Fine.", when="${OPENAI_API_KEY}"))
    await crew.edit("desk specialist helper", instructions="The key is ${OPENAI_API_KEY}.")
    await crew.do("try Hello")
    assert "test-key" not in str(model.requests)


async def test_a_long_history_pages(crew):
    for number in range(17):
        await crew.edit("desk prime", instructions=f"Rule {number}.")
    first = await crew.do("history")
    second = await crew.click(first, "Next")
    listed = [
        line.split(" | ")[0]
        for page in (first, second)
        for line in text_of(page).splitlines()
        if line[:1] == "v"
    ]
    assert listed == [f"v{number}" for number in range(18, 0, -1)]


async def test_a_running_turn_is_not_changed_by_a_publish(crew, model):
    gate = asyncio.Event()
    model.script(say("Old.", when="ALPHA", gate=gate))
    await crew.edit("desk specialist helper", instructions="Say BETA.")
    await crew.chat.say("Hello")
    await until(lambda: model.requests)
    await crew.chat.command("publish", who="admin")
    gate.set()
    await crew.app.tasks.wait()
    assert "Old." in crew.chat.text() and (await crew.last_run()).team_version == 1
