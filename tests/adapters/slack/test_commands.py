"""Slash commands, clicks, forms and the Home tab."""

import pytest

from adapters.outbound import Button, Card, Chip, Field, Form, Post, Replace, Step, Table, Text
from tests.support import until

FORM = Form(
    "A title that is much too long for Slack",
    "save desk",
    [
        Field("about", "About", "a < b & <!here>", multiline=True),
        Field("mode", "Mode", "auto", choices=["auto", "always"]),
    ],
)


async def test_a_picked_person_is_an_id_in_a_command_and_a_name_in_a_question(stage, heard):
    body = (await stage.command("help")).body
    for text in ("budget <@U0OTHER|other> <#C1|sales>", "ask <@U0OTHER|other> &amp; <#C1|sales>"):
        await (await stage.server.push("slash_commands", body | {"text": text}))
    await until(lambda: len(heard.commands_given) == 3)
    assert [c.text for c in heard.commands_given[1:]] == [
        "budget slack:U0OTHER slack:C1",
        "ask @Other & #sales",
    ]


async def test_a_command_that_comes_again_has_the_same_id(stage, heard):
    await stage.redeliver(await stage.command("help"))
    await stage.command("help")
    await until(lambda: len(heard.commands_given) == 3)
    first, again, other = (command.id for command in heard.commands_given)
    assert first == again != other


@pytest.mark.parametrize(
    ("response", "text"), [(Post.of("Done at last"), "Done at last"), (OSError(), "did not go through")]
)
async def test_a_slow_command_is_acknowledged_first_and_answered_later(
    stage, heard, monkeypatch, response, text
):
    monkeypatch.setattr("adapters.slack.commands.ACK_SECONDS", 0.01)
    heard.gate.clear()
    heard.responses.append(response)
    await stage.command("slow")
    heard.gate.set()
    await stage.told(text)


async def test_a_click_replaces_its_message_whether_public_or_private(stage, slack, said, place, heard):
    await slack.send(place, Post.of("Public", Button("Go", "go 1")), "key")
    heard.responses += [
        Post.of("Page 1", Button("Next", "next")),
        Replace(Post.of("Page 2")),
        Replace(Post.of("Gone")),
    ]
    await stage.click(stage.thread(said)[0], "Go", who="other")
    await stage.click(await stage.told("Page 1", "other"), "Next", who="other")
    await stage.told("Page 2", "other")
    await stage.click(stage.thread(said)[0], "Go")
    assert not (await stage.shown(said, "Gone")).buttons and len(stage.private("other")) == 1
    click = heard.commands_given[0]
    assert (click.text, click.via, click.place.thread, click.place.asker) == (
        "go 1",
        "click",
        said.thread,
        "slack:U0OTHER",
    )


async def test_several_queries_open_from_a_menu(stage, slack, said, place, heard):
    chips = [
        Chip("query · done", code="SELECT 1", open=Button("SQL and rows", f"call {n}")) for n in range(3)
    ]
    await slack.send(
        place, Post([Card("run", "done", "desk", steps=[Step("a", "a", "done", chips=chips)])]), "key"
    )
    await stage.click(stage.thread(said)[0], "SQL and rows", option=2)
    assert (await until(lambda: heard.commands_given))[0].text == "call 2"


async def test_a_form_round_trips_and_can_be_handed_back(stage, heard):
    heard.responses += [FORM, Form("Again", "save desk", [Field("about", "About", "kept")]), Post.of("Saved")]
    await stage.command("edit desk")
    await stage.submit({"mode": "always"})
    assert await stage.form() == {"about": "kept"}
    await stage.submit({"about": ""})
    await stage.told("Saved")
    _, first, second = heard.commands_given
    assert (first.text, first.via, first.place.channel) == ("save desk", "form", "C0GENERAL")
    assert (first.values, second.values) == ({"about": "a < b & <!here>", "mode": "always"}, {"about": ""})


async def test_a_form_that_slack_cannot_hold_is_refused_and_not_cut(stage, heard):
    heard.responses.append(Form("Edit", "save", [Field("text", "Instructions", "x" * 3001)]))
    await stage.command("edit")
    await stage.told("Instructions is longer than a Slack form can hold")
    assert not stage.workspace.modals


async def test_a_form_that_came_too_late_becomes_a_button(stage, heard):
    stage.server.refusals["views.open"] = "expired_trigger_id"
    heard.responses += [FORM, FORM]
    await stage.command("edit desk")
    offer = await stage.told("too slow")
    stage.server.refusals.clear()
    await stage.click(offer, "Open the form")
    assert (await stage.form())["mode"] == "auto" and heard.commands_given[1].text == "edit desk"


async def test_the_home_tab_asks_in_the_dm_and_shows_replies_in_a_dialog(stage, heard):
    page = Post(
        [Text("## Teams"), Table(["run"], [["one"]]), *Post.of("desk", Button("Ask", "ask it")).parts]
    )
    heard.responses += [page, Post.of("Details", Button("Next", "next")), Replace(Post.of("More details"))]
    home = await stage.home()
    assert "Teams" in home.text and "one" in home.text
    await stage.click(home, "Ask")
    dialog = stage.see(await until(lambda: stage.workspace.modals.get("U0MEMBER")))
    await stage.click(dialog, "Next")
    await until(lambda: stage.see(stage.workspace.modals["U0MEMBER"]).text == "More details")
    assert [(c.place.channel, c.place.direct) for c in heard.commands_given] == [("D0MEMBER", True)] * 2
