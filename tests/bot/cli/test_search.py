"""Documents through the real command."""

import asyncio

from tests.support import ROOT
from tests.support.install import threadcrew, write_install
from tests.support.model import call, say, tool_names

HANDBOOK = ROOT / "bot/sample/handbook"
PDF = ROOT / "tests/harnesses/tools/documents/saved/travel.pdf"


async def test_two_commands_search_one_resource_at_once(tmp_path):
    runs = [threadcrew(tmp_path, "search", "--json", "handbook", "returning tents") for _ in range(2)]
    for done in await asyncio.gather(*runs):
        assert (done.code, done.err) == (0, "")
        assert done.json[0] == {
            "title": "refunds.md",
            "location": "Window",
            "text": (HANDBOOK / "refunds.md").read_text().split("\n\n")[2],
        }


async def test_a_path_is_searched_and_a_bad_one_is_explained(tmp_path):
    assert (await threadcrew(tmp_path, "search", PDF, "Oslo")).out.startswith("travel.pdf › page 2\n  Hotels")
    locked = await threadcrew(tmp_path, "search", PDF.with_name("locked.pdf"), "Oslo")
    assert locked.code == 1 and locked.err.count("locked with a password") == 1
    unknown = await threadcrew(tmp_path, "search", "sales", "x")
    assert unknown.code == 1 and "Resources: handbook." in unknown.err


async def test_an_upload_is_cited_in_a_later_turn_of_its_thread(tmp_path, model):
    team = {"name": "desk", "specialists": {"researcher": {"tools": ["handbook", "uploads"]}}}
    write_install(tmp_path, team, resources={"handbook": {"documents": str(HANDBOOK)}})
    model.script(
        say("Got it."), call("search", {"query": "express"}, when="Oslo 190"), say("190", when="$18")
    )
    await threadcrew(tmp_path, "ask", "--thread", "a", "--file", PDF, "Keep this")
    done = await threadcrew(tmp_path, "ask", "--thread", "a", "--json", "Oslo?")
    assert [source["title"] for source in done.json["sources"]] == ["travel.pdf", "shipping.md"]
    assert tool_names(model.requests[-1]).count("search") == 1
    assert str(PDF.parent) not in str(model.requests)
