"""An admin's whole job on each platform's loopback server, and everyone else's attempt at it."""

import json

import pytest
from discord import Permissions

from adapters.inbound import Place
from adapters.outbound import Button, Post
from tests.support import until
from tests.support.admin import DESK, obedient
from tests.support.discord import DiscordStage, world
from tests.support.install import running, write_install
from tests.support.model import say
from tests.support.slack import SlackStage

STAGES = {"slack": lambda: SlackStage(limits=False), "discord": lambda: DiscordStage(rate_limits=False)}
ROLE = {"name": "clerk", "summary": "Orders.", "instructions": "Say BUILT."}
PLAN = {"name": "shop", "specialists": [ROLE], "starters": ["One?", "Two?", "Three?"]}
GUARDED = [
    "build A team",
    "bind other",
    "edit desk prime",
    "compare",
    "publish",
    "restore desk 1",
    "budget 5 tokens",
]


@pytest.fixture
async def stage(request, tmp_path, monkeypatch, model):
    monkeypatch.setattr("adapters.discord.gateway.IDENTIFY_SECONDS", 0)
    async with STAGES[request.param]() as stage:
        for name, value in stage.env.items():
            monkeypatch.setenv(name, value)
        file = write_install(tmp_path, DESK, DESK | {"name": "other"}, **stage.settings)
        async with running(file, stage.adapter()) as stage.app:
            yield stage


async def reply(stage, action, text, who="admin"):
    """The private message with this text that an action brings."""
    earlier = {(seen.ref, seen.text) for seen in stage.private(who)}
    await action
    return await until(
        lambda: next(
            (s for s in stage.private(who) if text in s.text and (s.ref, s.text) not in earlier), None
        )
    )


async def offering(stage, label):
    return await until(
        lambda: next((s for s in reversed(stage.private("admin")) if label in s.buttons), None)
    )


async def asked(stage, expected):
    await stage.shown(await stage.say("What now?"), expected)
    await stage.app.tasks.wait()


@pytest.mark.parametrize("stage", STAGES, indirect=True)
async def test_each_step_of_an_admin_changes_what_the_next_question_gets(stage, model):
    model.script(say(json.dumps(PLAN), when="You design a team"), obedient())

    async def press(label, text):
        return await reply(stage, stage.click(await offering(stage, label), label, who="admin"), text)

    async def type(command, text, **more):
        return await reply(stage, stage.command(command, who="admin", **more), text)

    await asked(stage, "ALPHA")
    await type("build A clerk for our orders", "Made the team")
    await press("Two?", "BUILT")
    await press("Bind it here", "answers in this channel")
    await asked(stage, "BUILT")

    await type("edit", "What would you like to change")
    await stage.click(await offering(stage, "clerk"), "clerk", who="admin")
    assert (await stage.form(who="admin"))["instructions"] == "Say BUILT."
    await reply(stage, stage.submit({"instructions": "Say EDITED."}, who="admin"), "as a draft")
    await asked(stage, "BUILT")
    await type("try What now?", "EDITED")
    compared = await press("Compare", "EDITED")
    assert "BUILT" in compared.text
    assert any(["Route", "clerk", "clerk"] in seen.rows for seen in stage.private("admin"))

    await press("Publish", "Published")
    await asked(stage, "EDITED")
    await type("restore shop 1", "Restored")
    await asked(stage, "BUILT")

    await stage.command("export", who="admin")
    exported = await until(lambda: next((s.files for s in stage.private("admin") if s.files), None))
    await type(
        "import", "v4 as a draft", files={"shop.yaml": exported["shop.yaml"].replace(b"BUILT", b"NEW")}
    )
    for command, text in {
        "runs": "What now?",
        "usage": "model calls",
        "audit": "restored v1",
        "help": "budget",
    }.items():
        await type(command, text)

    await type("budget channel 500 tokens", "Set a daily budget")
    await asked(stage, "budget of 500 tokens for this channel is spent")
    await stage.app.budgets.refresh()
    await stage.told("To change it", "admin")


@pytest.mark.parametrize(
    ("stage", "who", "channel", "refusal"),
    [
        ("slack", "member", "general", "Only an admin"),
        ("slack", "guest", "general", "guests"),
        ("discord", "member", "general", "Only an admin"),
        ("discord", "guest", "general", "guests"),
        ("discord", "outsider", "dm", "only answer people of the organisation"),
    ],
    indirect=["stage"],
)
async def test_others_are_refused_by_command_button_and_form(stage, who, channel, refusal):
    app, person = stage.app, stage.person_id(who)
    adapter = app.adapters[stage.name]
    if who == "outsider":
        stage.world.roles[world.FOREIGN_GUILD][0]["permissions"] = str(Permissions.all().value)

    app.settings.admins.append(person)  # for long enough to have a form open
    await stage.command("edit desk prime", who=who, channel=channel)
    await stage.form(who=who)
    app.settings.admins.remove(person)
    before = await app.store.admin.audit.revision()
    await reply(stage, stage.submit({"instructions": "Mine."}, who=who), refusal, who)

    native = stage.channel_id(channel).partition(":")[2]
    place = await adapter.direct_place(person) if channel == "dm" else Place(stage.name, native, asker=person)
    await adapter.whisper(place, Post.of("Left over.", *(Button(command, command) for command in GUARDED)))
    buttons = await stage.told("Left over.", who)
    for command in GUARDED:
        await reply(stage, stage.command(command, who=who, channel=channel), refusal, who)
        await reply(stage, stage.click(buttons, command, who=who), refusal, who)
        if who == "outsider":
            await stage.command(command, who=who, channel="foreign")
    assert await app.store.admin.audit.revision() == before
    assert not await app.store.admin.activity.runs("", 1)


@pytest.mark.parametrize("stage", ["discord"], indirect=True)
async def test_a_servers_manager_only_binds_and_sees_runs(stage, model):
    model.script(obedient())
    await asked(stage, "ALPHA")
    await stage.shown(await stage.say("In secret", who="admin", channel="secret"), "ALPHA")
    for command in GUARDED:
        expected = "answers in this channel" if command.startswith("bind") else "Only an admin"
        await reply(stage, stage.command(command, who="manager"), expected, "manager")
    assert (
        "secret"
        not in (await reply(stage, stage.command("runs", who="manager"), "What now?", "manager")).text
    )


@pytest.mark.parametrize("stage", STAGES, indirect=True)
async def test_a_thumb_down_asks_why(stage, model):
    model.script(obedient())
    await stage.click(await stage.shown(await stage.say("Who?"), "ALPHA"), "👎")
    await reply(stage, stage.submit({"reason": "Wrong name."}), "Thank you", "member")
    await reply(stage, stage.command("gaps", who="admin"), "Wrong name.")


@pytest.mark.parametrize("stage", ["slack"], indirect=True)
async def test_a_starter_on_the_home_tab_is_answered(stage, model):
    model.script(obedient())
    await stage.command("edit desk about", who="admin")
    await reply(stage, stage.submit({"starters": "What is new?"}, who="admin"), "as a draft")
    await reply(stage, stage.command("publish", who="admin"), "Published")
    await stage.click(await stage.home(), "What is new?")
    await until(lambda: model.requests)
    await stage.app.tasks.wait()
    assert "Finished" in (await stage.home()).text
