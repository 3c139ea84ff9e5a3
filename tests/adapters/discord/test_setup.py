"""Settings, `init` and `doctor`."""

import subprocess
import sys

import pytest
import yaml
from pydantic import ValidationError

from adapters.base import PlatformError, Unavailable
from adapters.discord.setup import configure, starter
from tests.support import ROOT


def test_without_a_token_there_is_no_adapter_and_the_sdk_is_not_imported():
    code = "import sys, adapters.discord.setup as s; s.starter(); print(s.configure({}), 'discord' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "None False\n"


@pytest.mark.parametrize("options", [{"guild": [1]}, {"guilds": ["Acme"]}, {"api_url": "discord.com"}])
def test_a_wrong_setting_is_named(options):
    with pytest.raises(ValidationError, match=next(iter(options))):
        configure(options)


def test_the_starter_has_valid_settings_and_an_invite_link(monkeypatch):
    assert configure(yaml.safe_load(starter().settings)["discord"]) is None
    assert (
        "client_id=APPLICATION_ID&scope=bot+applications.commands&permissions=309237763136" in starter().steps
    )
    monkeypatch.setenv("DISCORD_TOKEN", "MTIzNDU2Nzg5MDEyMzQ1Njc4OQ.x.y")
    assert "client_id=1234567890123456789&" in starter().steps


async def lines(adapter):
    return {check.subject: (check.ok, check.detail) for check in await adapter.checks()}


async def test_a_good_set_up_passes(stage):
    found = await lines(stage.adapter(guilds="9001"))
    assert list(found) == ["Discord token", "Discord intent", "Discord server Acme"]
    assert all(ok for ok, _ in found.values())


@pytest.mark.parametrize("stage_options", [{"message_content": False}])
async def test_each_gap_is_named_with_its_mend(stage):
    await stage.deny("c1", "attach_files", "create_public_threads")
    await stage.deny("c2", "send_messages")
    found = await lines(stage.adapter(guilds=[9001, 5]))
    assert "Message Content Intent is off" in found["Discord intent"][1]
    assert found["Discord #c1 in Acme"][1].startswith("Missing Create Public Threads, Attach Files.")
    assert "lacks Send Messages in #c2" in found["Discord server Acme"][1]
    assert "client_id=7000" in found["Discord server 5"][1]
    assert [subject for subject, (ok, _) in found.items() if not ok] == [
        "Discord #c1 in Acme",
        "Discord server 5",
    ]
    ok, mend = (await lines(stage.adapter(guilds=None)))["Discord servers"]
    assert not ok and "Acme (9001)" in mend and mend.endswith("discord: {guilds: [9001, 9002]}")


async def test_a_wrong_token_gets_one_line_that_does_not_hold_it(stage, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", "hunter2")
    [(ok, detail)] = (await lines(adapter := stage.adapter())).values()
    assert not ok and "DISCORD_TOKEN" in detail and "hunter2" not in detail
    with pytest.raises(PlatformError, match="Reset Token"):
        await adapter.open()
    await adapter.close()


async def test_signing_in_can_be_tried_again_after_an_outage(stage):
    stage.fail_next(503, matches=lambda call: True)
    with pytest.raises(Unavailable):
        await (adapter := stage.adapter()).open()
    await adapter.open()
    assert (await adapter.direct_place(stage.person_id("member"))).direct
    await adapter.close()
