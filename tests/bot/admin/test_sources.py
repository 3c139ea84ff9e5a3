"""Team files and built-in profiles beside edits from chat."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot.admin.merge import merge
from harnesses.errors import ConfigError
from harnesses.profiles import PROFILES
from tests.support.admin import DESK
from tests.support.memory_platform import text_of

CHANGED = DESK | {"description": "From the file."}


async def rewrite(crew, text, name="desk"):
    (crew.app.install.base / "teams" / f"{name}.yaml").write_text(
        text if isinstance(text, str) else yaml.safe_dump(text)
    )
    await settle(crew)


async def settle(crew):
    for _ in range(2):
        await crew.app.teams.refresh()


async def test_a_restart_adds_no_version_and_a_changed_file_goes_live(start):
    await start()
    crew = await start()
    assert (await crew.app.teams.live("desk")).number == 1
    await rewrite(crew, CHANGED)
    live = await crew.app.teams.live("desk")
    assert (live.number, live.team.description) == (2, "From the file.")


@pytest.mark.parametrize("published", [True, False])
async def test_a_changed_file_never_overwrites_an_edit_from_chat(start, published):
    crew = await start()
    await crew.edit("desk prime", instructions="From chat.")
    if published:
        await crew.do("publish")
    crew = await start(CHANGED)
    assert (await crew.app.teams.live("desk")).number == 1 + published
    draft = await crew.latest()
    assert (draft.description, draft.prime.instructions) == ("From the file.", "From chat.")
    assert "update available" in await crew.read("teams")
    await crew.click(await crew.do("reset desk"), "Reset")
    live = (await crew.app.teams.live("desk")).team
    assert (live.description, live.prime.instructions) == ("From the file.", "")
    assert "update available" not in await crew.read("teams")


async def test_a_clash_between_file_and_chat_is_named(crew):
    await crew.edit("desk about", description="From chat.")
    await crew.do("publish")
    await rewrite(crew, CHANGED)
    assert (await crew.app.teams.live("desk")).team.description == "From chat."
    assert "except in description" in await crew.read("history")


async def test_a_file_that_holds_the_edits_from_chat_goes_live(crew):
    await crew.edit("desk prime", instructions="From chat.")
    await crew.do("publish")
    await rewrite(crew, CHANGED | {"prime": {"instructions": "From chat."}})
    assert (await crew.app.teams.live("desk")).team.description == "From the file."


async def test_a_broken_file_changes_nothing_while_serving_and_stops_a_start(crew, start):
    await rewrite(crew, "specialists: [", "other")
    assert await crew.app.teams.names() == ["desk"]
    with pytest.raises(ConfigError, match=r"other\.yaml"):
        await start()


async def test_a_team_goes_with_its_file_unless_chat_has_edited_it(start, tmp_path):
    crew = await start(DESK, DESK | {"name": "plain"}, DESK | {"name": "edited"})
    await crew.edit("edited prime", instructions="From chat.")
    for name in ("plain", "edited"):
        (tmp_path / "teams" / f"{name}.yaml").unlink()
    await settle(crew)
    assert await crew.app.teams.names() == ["desk", "edited"]


async def test_a_team_deleted_in_chat_stays_deleted_after_a_restart(start):
    teams = DESK, DESK | {"name": "other"}
    await (await start(*teams)).do("delete other yes")
    assert await (await start(*teams)).app.teams.names() == ["desk"]


async def test_an_upgrade_changes_only_the_built_ins_that_nobody_edited(start, monkeypatch):
    crew = await start()
    await crew.edit("profile focused about", suffix="Ours.")
    await crew.do("publish profile focused")
    for name in ("focused", "router"):
        monkeypatch.setitem(PROFILES, name, PROFILES[name].model_copy(update={"suffix": "Upgraded."}))
    crew = await start()
    live = await crew.app.teams.profiles(0)
    assert (live["focused"].suffix, live["router"].suffix) == ("Ours.", "Upgraded.")
    assert (await crew.read("profiles")).count("customized, update available") == 1
    await crew.do("reset profile focused yes")
    assert (await crew.app.teams.profiles(0))["focused"].suffix == "Upgraded."


_FLAT = st.dictionaries(st.sampled_from("abcd"), st.integers(0, 2))


@given(_FLAT, _FLAT, _FLAT)
def test_a_merge_keeps_every_change_or_names_it(base, ours, theirs):
    merged, clashes = merge({"in": base}, {"in": ours}, {"in": theirs})
    for key in "abcd":
        was, mine, other = (side.get(key) for side in (base, ours, theirs))
        assert merged["in"].get(key) == (mine if other == was else other)
        assert (f"in.{key}" in clashes) == (len({was, mine, other}) == 3)


async def test_a_file_that_chat_has_moved_on_from_does_not_stop_a_start(start):
    crew = await start()
    await crew.do("new profile brief")
    await rewrite(crew, team := {"name": "desk", "specialists": {"helper": {"profile": "brief"}}})
    await crew.edit("desk specialist helper", profile="focused")
    await crew.do("publish")
    await crew.do("delete profile brief yes")
    assert (await (await start(team)).app.teams.live("desk")).number == 3


async def test_a_channel_whose_team_file_was_removed_is_told_so(start):
    crew = await start(DESK, DESK | {"name": "other"})
    await crew.do("bind other")
    (crew.app.install.base / "teams" / "other.yaml").unlink()
    await settle(crew)
    assert await crew.ask() == ""
    assert "team is gone" in text_of(crew.chat.whispers[-1].post)
